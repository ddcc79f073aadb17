package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/shortfall"
)

const reasonsShown = 3

// Shortfall is all that the total may lack, in the logs and in their runs.
func (r *Report) Shortfall() *shortfall.Shortfall {
	short := r.Short
	short.Period = shortfall.Period{From: r.From, To: r.To}
	short.Unpriced = r.Total.Unpriced
	short.Unmatched = r.unmatched()
	return &short
}

// unmatched has a sentence for each field or value that was asked for and may be misspelt.
func (r *Report) unmatched() (complaints []string) {
	if !r.hasReadRun { // every name would look misspelt
		return nil
	}
	complain := func(complaint string) {
		if !slices.Contains(complaints, complaint) {
			complaints = append(complaints, complaint)
		}
	}
	for _, search := range r.bySearches {
		if !search.isSound() {
			complain(search.complaint())
		}
	}
	for _, search := range r.whereSearches {
		if !search.isSound() {
			complain(search.complaint())
		}
	}
	return complaints
}

// WriteShortfall says what the total may lack, if anything.
func (r *Report) WriteShortfall(w io.Writer) error {
	if err := r.WriteUnpriced(w); err != nil {
		return err
	}
	remarks := r.Shortfall().Remarks()
	if len(remarks) == 0 {
		return nil
	}
	_, err := fmt.Fprintf(w, "\nThe total may be short:\n  %s\n", strings.Join(remarks, "\n  "))
	return err
}

// WriteUnpriced gives the commonest reasons why runs have no cost, if any have none.
func (r *Report) WriteUnpriced(w io.Writer) error {
	if len(r.unpriced) == 0 {
		return nil
	}
	commonestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(r.unpriced[b], r.unpriced[a]), cmp.Compare(a, b))
	}
	reasons := slices.SortedFunc(maps.Keys(r.unpriced), commonestFirst)
	text := "\nUnpriced runs:\n"
	for _, reason := range reasons[:min(len(reasons), reasonsShown)] {
		text += fmt.Sprintf("%6d  %s\n", r.unpriced[reason], printable(reason))
	}
	_, err := io.WriteString(w, text)
	return err
}

// EmptyColumns has a sentence for each field of By that is rightly spelt, but that no run has. That is no fault.
func (r *Report) EmptyColumns() (remarks []string) {
	for _, search := range r.bySearches {
		if r.hasReadRun && search.isDocumentsOwn && !search.found {
			remarks = append(remarks, search.complaint())
		}
	}
	return remarks
}
