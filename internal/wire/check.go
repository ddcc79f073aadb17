package wire

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// CheckInterval is how often a stage looks for gaps in its part of a source's history.
const CheckInterval = 5 * time.Second

// The stages that check.
const (
	StageProduce    = "produce"
	StageProcess    = "process"
	StageOpenSearch = "opensearch"
	// StageQalter looks for no gap. Its check says that a sink writes priorities, and how that goes.
	StageQalter = "qalter"
)

// Check is what a stage found when it last looked.
type Check struct {
	Stage    string    `json:"stage"`
	Findings []Finding `json:"findings,omitempty"`
	// Newest is the processor's newest file of the source. If another source has it too, its runs count twice.
	Newest job.FileID `json:"newest,omitempty"`
	// Marked is when a producer was last known to follow the source.
	Marked time.Time `json:"marked,omitzero"`
	// IsMixed says that the source has files of two servers, of which Newest may be the one that must go.
	IsMixed bool `json:"mixed,omitempty"`
	// Tariff is the digest of the processor's.
	Tariff string `json:"tariff,omitempty"`
	// Troubles are what keeps a stage from some of its work, such as a log that cannot be read. They are for
	// the page alone: the stage's own log, health and metrics have them already.
	Troubles []string `json:"troubles,omitempty"`
	IsDryRun bool     `json:"dry_run,omitempty"`
}

// Finding is something that makes totals or usage wrong, and that no stage can mend unasked.
type Finding struct {
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

func (f Finding) Error() string { return f.Problem + "; " + f.Remedy }

// Command is a qstream command for a source, as a remedy names it.
func Command(source job.Source, command string) string {
	return "qstream " + command + " --cluster " + source.Cluster + " --scheduler " + source.Scheduler
}
