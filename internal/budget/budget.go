// Package budget has the site's budgets, and the sums that runs make against them.
// The budget command and the processors both count with it, and so agree.
package budget

import (
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
)

// Budget is an amount for the runs that have one value of a field, in one period.
type Budget struct {
	Value  string
	Amount float64
	// Period has the bound of job.Always where the site gives none.
	Period job.Span
	// Key stands for all but the amount, which has no bearing on what is spent.
	Key Key
}

// Key is a digest of a budget's field, value and period. It is part of the stored format.
type Key uint64

// Book has all budgets. It never changes, and is safe for concurrent use.
type Book struct {
	// Field is as the site spells it.
	Field string
	// All are in the order of the sheet.
	All []*Budget
	// Digest stands for their keys, in any order.
	Digest uint64

	// documentField is Field as a job document spells it.
	documentField string
	// byValue has its keys in lower case, since spreadsheets capitalise names unasked.
	byValue map[string][]*Budget
}

// NewBook takes budgets without their keys. Labels are the names of the site's.
func NewBook(field string, labels []string, budgets []Budget) *Book {
	b := &Book{Field: field, documentField: field, byValue: map[string][]*Budget{}}
	switch {
	case slices.Contains(labels, field):
		b.documentField = document.LabelPrefix + field
	case document.IsAddition(field):
		b.documentField = "qstream." + field
	}
	for i := range budgets {
		budget := &budgets[i]
		budget.Key = KeyOf(field, budget.Value, budget.Period)
		b.All = append(b.All, budget)
		b.Digest += uint64(budget.Key)
		value := strings.ToLower(budget.Value)
		b.byValue[value] = append(b.byValue[value], budget)
	}
	return b
}

// KeyOf is the key of a budget.
func KeyOf(field, value string, period job.Span) Key {
	text := binary.BigEndian.AppendUint64(nil, uint64(period.From))
	text = binary.BigEndian.AppendUint64(text, uint64(period.To))
	text = append(text, field+"\x00"+strings.ToLower(value)...)
	digest := fnv.New64a()
	_, _ = digest.Write(text) // a hash cannot fail
	return Key(digest.Sum64())
}

// Of returns the budgets, of any period, that a run counts against, and whether the run has the field at all.
// It names the run's payer as a statement does.
func (b *Book) Of(run *document.View) (budgets []*Budget, hasField bool) {
	value := strings.Join(run.Values(b.documentField), "+")
	if value == "" {
		return b.byValue[job.NoLabel], false
	}
	return b.byValue[strings.ToLower(value)], true
}

// Span reaches from the first period's beginning to the last one's end.
func (b *Book) Span() job.Span {
	span := job.Span{From: job.Always.To, To: job.Always.From}
	for _, budget := range b.All {
		span.From = min(span.From, budget.Period.From)
		span.To = max(span.To, budget.Period.To)
	}
	return span
}

// Touches reports whether a run has a part in the budget's period. It goes by the rules of a statement.
func (b *Budget) Touches(run *job.Run) bool {
	if run.CheckTimes() != nil {
		return b.Period.Has(run.Booked())
	}
	span := run.Span()
	if run.EndUnknown { // it may have gone on until it was given up
		span.To = max(span.To, run.Written)
	}
	return span.Touches(b.Period)
}
