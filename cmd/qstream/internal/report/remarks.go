package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff/audit"
)

const reasonsShown = 3

// Shortfall is all that the total may lack, in the logs and in their runs.
func (r *Report) Shortfall() *shortfall.Shortfall {
	short := r.Short
	short.Period = shortfall.Period{From: r.From, To: r.To}
	short.IsSplit = r.Split
	short.IsNotOver = r.Split && r.To.After(r.now) && !r.now.IsZero()
	short.Unpriced = r.Total.Unpriced
	short.Unmatched = r.unmatched()
	for _, finding := range r.Findings() {
		if finding.IsMistake {
			short.Misapplied++
		}
	}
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

// Remarks are what must be said beside the figures. Each paragraph begins with an empty line.
func (r *Report) Remarks() string {
	notes := slices.Concat(r.Unlisted(), r.utilisationRemarks(), r.outlasting.remarks(r.Zone))
	if r.instancesAtSiteRate > 0 {
		const format = "Runs on instances that cost the rate for all runs, and not the price book's: %d. " +
			"If that rate is for your own nodes, give it a cluster or a class."
		notes = append(notes, fmt.Sprintf(format, r.instancesAtSiteRate))
	}
	return r.unpricedReasons() +
		paragraph("The total may be short:", r.Shortfall().Remarks()) +
		paragraph("Rates and factors that cannot apply:", r.findingTexts(true)) +
		paragraph("Notes:", notes)
}

// IdleRules names the rates and factors that apply to no run, and that may well be meant for another time or cluster.
func (r *Report) IdleRules() string {
	return paragraph("Idle rates and factors:", r.findingTexts(false))
}

func (r *Report) findingTexts(ofMistakes bool) (texts []string) {
	for _, finding := range r.Findings() {
		if finding.IsMistake == ofMistakes {
			texts = append(texts, finding.Text)
		}
	}
	return texts
}

func paragraph(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + heading + "\n  " + strings.Join(table.PrintableCells(lines...), "\n  ") + "\n"
}

// Findings are about the tariff's rules.
func (r *Report) Findings() []audit.Finding {
	if r.audit == nil {
		return nil
	}
	return r.audit.Findings()
}

// unpricedReasons gives the commonest reasons why runs have no cost, if any have none.
func (r *Report) unpricedReasons() string {
	if len(r.unpriced) == 0 {
		return ""
	}
	text := "\nUnpriced runs:\n"
	for _, reason := range r.commonestReasons() {
		text += fmt.Sprintf("%6d  %s\n", r.unpriced[reason], table.Printable(reason))
	}
	return text
}

func (r *Report) commonestReasons() []string {
	commonestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(r.unpriced[b], r.unpriced[a]), cmp.Compare(a, b))
	}
	reasons := slices.SortedFunc(maps.Keys(r.unpriced), commonestFirst)
	return reasons[:min(len(reasons), reasonsShown)]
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
