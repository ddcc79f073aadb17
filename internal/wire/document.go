package wire

import "github.com/qstream-hpc/qstream/internal/job"

// Document is a finished job document, with what a sink must know to store it without parsing it.
type Document struct {
	job.Source
	RunID string
	JSON  []byte
	// Revision is 0 for a run's first document. One with a higher revision replaces it.
	Revision int
	// Provisional says that a later record may yet correct the run.
	Provisional bool
	// Settles has the ids of provisional runs of which that is no longer so.
	Settles []string
	// An index may hold the run under another id: from version 1, or from reading restored files in another order.
	// A record's document Replaces that one, and a guess YieldsTo it.
	Replaces, YieldsTo string
	// Unpriced says that the document has an unpriced_reason in place of a cost.
	Unpriced bool
	// Adopted marks a document from EDH's index. A document of the same run from the log replaces it.
	Adopted bool

	// Line is the seq of the line that led to the document. Its own seq is higher if one line closes several runs.
	Line int64
	// Follows is the source's document before this one, by which a sink can tell that Kafka has deleted some.
	Follows Link
	// Amended is the seq of the latest amendment to the source's history, or 0.
	// An index is wrong until a replay has read that far.
	Amended int64
}

// Link names a document of the jobs topic. The zero Link names none.
type Link struct {
	RunID string
	Line  int64
}

// Rank orders the documents of one run. The first of the highest rank stands.
func (d *Document) Rank() int {
	if d.Adopted {
		return 0
	}
	return 1 + d.Revision
}

// Run is the little of a document that it takes to compare two sets of them.
type Run struct {
	// JobID is without its server.
	ID, JobID  string
	Start, End int64
	// Rank is as Document's.
	Rank int
}
