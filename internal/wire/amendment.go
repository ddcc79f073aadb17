package wire

import "github.com/qstream-hpc/qstream/internal/job"

// AdoptedFile stands in an amendment for the documents that were adopted from EDH's index, which come from no log.
const AdoptedFile job.FileID = "adopted"

// Amendment changes how a source's lines are read, both those before it and those after. It removes none of them.
type Amendment struct {
	// Forget leaves files out of history, and Restore undoes that.
	Forget  []job.FileID `json:"forget,omitempty"`
	Restore []job.FileID `json:"restore,omitempty"`
	// Resent says that lines which Kafka had deleted have been sent again.
	Resent bool `json:"resent,omitempty"`
}

// Line is the amendment as a message of the raw topic.
func (a Amendment) Line(source job.Source) *Line {
	text, _ := Encode(a) // strings cannot fail
	return &Line{Source: source, Kind: KindAmendment, Text: text}
}
