package wire

import "github.com/qstream-hpc/qstream/internal/job"

// Document is a finished job document, with what a sink must know to store it without parsing it.
type Document struct {
	job.Source
	RunID string
	JSON  []byte
	// Unpriced says that the document has an unpriced_reason in place of a cost.
	Unpriced bool
	// Adopted marks a document from EDH's index. A document of the same run from the log replaces it.
	Adopted bool
}
