package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// A stage that is this far behind is worth a look.
	slowStage = 10 * time.Second
	// longestProblem leaves room for a remedy.
	longestProblem = 1000
	// A sink that has been silent for this long was most likely stopped on purpose.
	longestSilence = 24 * time.Hour
)

// Check is one step of the pipeline, and how it fares.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Failed is a check that has found some problems.
func Failed(name string, problems ...string) Check {
	return Check{Name: name, Detail: table.Clip(strings.Join(problems, "; "), longestProblem)}
}

// Unheard is the check of a log of which nothing is known.
var Unheard = Failed("Log", "nothing heard yet; are produce and process running?")

// Priorities says whether a source's jobs get rungs.
type Priorities string

// The values of Priorities.
const (
	On     Priorities = "on"
	DryRun Priorities = "dry_run"
	Off    Priorities = "off"
	// Silent priorities were on until lately. Jobs keep the rungs that they had.
	Silent Priorities = "silent"
)

// Report returns a stage's latest check of a source, wherever it runs, and whether it has lately made one.
func (c *Clusters) Report(source job.Source, stage string) (check wire.Check, hasReported bool) {
	results := c.Checks.Results()
	i := slices.IndexFunc(results, func(r selfcheck.Result) bool { return r.Source == source && r.Stage == stage })
	if i < 0 {
		return wire.Check{}, false
	}
	return results[i].Check, true
}

// PrioritiesOf goes by what the source's sink says, and not by this host's settings.
func (c *Clusters) PrioritiesOf(source job.Source) Priorities {
	sink, isRunning := c.Report(source, wire.StageQalter)
	last, heard := c.Checks.Lapsed(source, wire.StageQalter)
	switch {
	case !isRunning && !last.IsDryRun && time.Since(heard) < longestSilence:
		return Silent
	case !isRunning:
		return Off
	case sink.IsDryRun && !c.Simulated:
		return DryRun
	}
	return On
}

// ChecksOf judges the stages of a source, on whichever host they run.
func (c *Clusters) ChecksOf(source job.Source, now time.Time) []Check {
	checks := []Check{Unheard}
	c.Read(func(view *queueview.View) {
		if view.Source == source {
			checks[0] = checkLog(view, now)
		}
	})
	if producer, _ := c.Report(source, wire.StageProduce); len(producer.Troubles) > 0 {
		checks = append(checks, Failed("Files", "some logs cannot be read, so totals are short: "+
			strings.Join(producer.Troubles, "; ")))
	}
	checks = append(checks, c.checkHistory(source)...)
	for _, group := range c.lag.Groups {
		if backlog, known := c.lag.Of(group, source.Cluster); known {
			checks = append(checks, checkBacklog(groupNames[group], backlog.Records, backlog.Age(now)))
		}
	}
	sink, _ := c.Report(source, wire.StageQalter)
	switch priorities := c.PrioritiesOf(source); {
	case len(sink.Troubles) > 0:
		checks = append(checks, Failed("Priorities", sink.Troubles...))
	case priorities == Silent:
		checks = append(checks, Failed("Priorities", "the qalter sink has fallen silent, so new jobs sort last"))
	case priorities == On:
		checks = append(checks, Check{Name: "Priorities", OK: true, Detail: "working"})
	}
	return checks
}

func checkLog(view *queueview.View, now time.Time) Check {
	switch {
	case view.Current.IsZero():
		return Failed("Log", "history is being read in")
	case !view.IsCurrent(now):
		age := now.Sub(view.Current).Round(time.Second)
		return Failed("Log", fmt.Sprintf("last current %s ago; check produce and process", age))
	case view.Position.File == "":
		return Failed("Log", "the folder has no accounting record; check the producer's --logs")
	}
	return Check{Name: "Log", OK: true, Detail: "read to its end"}
}

// checkHistory has none until the producer and the processor have both looked.
func (c *Clusters) checkHistory(source job.Source) []Check {
	var findings []string
	looked := 0
	for _, stage := range []string{wire.StageProduce, wire.StageProcess, wire.StageOpenSearch} {
		check, hasLooked := c.Report(source, stage)
		if hasLooked && stage != wire.StageOpenSearch {
			looked++
		}
		for _, finding := range check.Findings {
			findings = append(findings, finding.Error())
		}
	}
	switch {
	case len(findings) > 0:
		return []Check{Failed("History", findings...)}
	case looked == 2:
		return []Check{{Name: "History", OK: true, Detail: "no fault found"}}
	}
	return nil
}

var groupNames = map[kafka.Group]string{kafka.Processors: "Processor", kafka.Indexers: "Index"}

func checkBacklog(name string, messages int64, age time.Duration) Check {
	if age < slowStage {
		return Check{Name: name, OK: true, Detail: "keeping up"}
	}
	return Failed(name, fmt.Sprintf("%d messages behind, for %s", messages, age.Round(time.Second)))
}

// ofSources are the stages whose problems ChecksOf has.
var ofSources = []string{"history", "qalter", "gate"}

// OwnChecks passes on what the stages in this process say of themselves: Kafka always, and any that has a problem.
func (c *Clusters) OwnChecks() (checks []Check) {
	problems := c.Health.All()
	for _, stage := range slices.Sorted(maps.Keys(problems)) {
		name := strings.ToUpper(stage[:1]) + stage[1:]
		switch problem := problems[stage]; {
		case slices.Contains(ofSources, stage):
		case problem != nil:
			checks = append(checks, Failed(name, problem.Error()))
		case stage == "kafka":
			checks = append(checks, Check{Name: name, OK: true, Detail: "working"})
		}
	}
	return checks
}
