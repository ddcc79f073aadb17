package accounting

import (
	"iter"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// A job that has whole nodes, by its own place or by the nodes' sharing, is logged with its request like any
// other. Only the resource_assigned of the records that begin a phase (S, s and c) counts all that the nodes have.

func (d *details) Assigned() job.Amounts { return d.assignedBeyond(nil) }

// assignedBeyond returns the assigned totals that are more than some amounts.
func (d *details) assignedBeyond(amounts job.Amounts) (totals job.Amounts) {
	for _, attr := range d.attrs() {
		name, isAssigned := strings.CutPrefix(attr.Key, assigned)
		if !isAssigned {
			continue
		}
		known, _ := amounts.Get(name)
		if total := amountOf(attr.Value); total > known {
			totals = append(totals, job.Amount{Name: name, Value: total})
		}
	}
	return totals
}

func (d *details) asksForWholeNodes() bool {
	for word := range strings.SplitSeq(d.get(Requested+"place"), ":") {
		if strings.EqualFold(word, "excl") || strings.EqualFold(word, "exclhost") {
			return true
		}
	}
	return false
}

// MayAssignMore is false if a record's Assigned would add nothing to an allocation. It spares most runs the
// parsing of their start. A user's text can make it true, and so it decides nothing else.
func MayAssignMore(record string, held *job.Allocation) bool {
	for name, text := range lookAssigned(record) {
		if amountOf(text) > held.Total(name) {
			return true
		}
	}
	return false
}

// lookAssigned yields the name and value of all that looks like an assigned resource.
func lookAssigned(record string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		_, rest, found := strings.Cut(record, assigned)
		for found {
			word, _, _ := strings.Cut(rest, " ")
			name, value, _ := strings.Cut(word, "=")
			if !yield(name, strings.TrimSpace(value)) {
				return
			}
			_, rest, found = strings.Cut(rest, assigned)
		}
	}
}
