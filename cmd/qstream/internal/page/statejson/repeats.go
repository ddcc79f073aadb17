package statejson

import "github.com/qstream-hpc/qstream/internal/lib/recent"

const idsKept = 4096

// repeatFilter recognises the messages of one stream that a stage sends again after a restart.
//
// A stage sends in the order of seq, so a message with a lower seq than the last has been seen. That alone
// is not enough: one line can close several runs, whose messages share a seq. So the latest ids are kept too.
// To keep all ids in place of both would make the page's memory grow with every run.
type repeatFilter struct {
	lastSeq int64
	ids     recent.Set[string]
}

// admit reports whether a message is new, and remembers it.
func (f *repeatFilter) admit(seq int64, id string) bool {
	if seq < f.lastSeq || f.ids.Has(id) {
		return false
	}
	f.lastSeq = seq
	f.ids.Add(id, idsKept)
	return true
}
