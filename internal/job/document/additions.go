package document

import "github.com/qstream-hpc/qstream/internal/job"

// additions writes the fields that version 1 lacked. They have an object of their own,
// since any other name may be that of some site's resource.
func (w *writer) additions(run *job.Run) {
	w.beginObject("qstream")
	if wait, known := run.OwnWait(); known {
		w.integer("queued_seconds", wait)
	}
	if run.Revision > 0 {
		w.integer("revision", int64(run.Revision))
	}
	w.endObject()
}

// Revision is 0 for a run's first document, and higher for each that corrects it.
func (f Fields) Revision() int {
	additions, _ := Decode(f["qstream"]) // a document without them is a first one
	revision, _ := additions.Number("revision")
	return int(revision)
}
