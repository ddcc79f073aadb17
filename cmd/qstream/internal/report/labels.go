package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/tariff"
)

const unlistedShown = 50

// noteLabels notes whom the labels' sheets lack, among the runs that count and those that a label's filter drops.
func (r *Report) noteLabels(part *Part, counts bool) {
	for i, value := range part.Bill.Labels {
		label := r.tariff.Labels[i]
		if value.Value != none || !counts && !r.selectsBy(label.Name) {
			continue
		}
		if !counts {
			r.Short.Unlabelled++
		}
		if r.unlisted[label] == nil {
			r.unlisted[label] = map[string]bool{}
		}
		key := cmp.Or(part.Run.Attrs.Get(label.Field), none)
		if !r.unlisted[label][key] {
			r.unlisted[label][strings.Clone(key)] = true
		}
	}
}

// selectsBy reports whether the filters ask for some of a label's values, and not for its absence.
func (r *Report) selectsBy(label string) (selects bool) {
	for _, filter := range r.Where {
		if filter.isOn(label) && filter.isForAbsence() {
			return false
		}
		selects = selects || filter.isOn(label) && !filter.Not
	}
	return selects
}

// Unlisted has a sentence for each label whose sheet lacks somebody.
func (r *Report) Unlisted() (remarks []string) {
	byName := func(a, b *tariff.Label) int { return strings.Compare(a.Name, b.Name) }
	for _, label := range slices.SortedFunc(maps.Keys(r.unlisted), byName) {
		keys := slices.Sorted(maps.Keys(r.unlisted[label]))
		remark := fmt.Sprintf("%s gives no %s for the %s %s. Those runs have %s.", label.File, label.Name,
			label.Field, strings.Join(keys[:min(len(keys), unlistedShown)], ", "), none)
		if len(keys) > unlistedShown {
			const format = " There are %d more: qstream report --by %s --where %s= lists all."
			remark += fmt.Sprintf(format, len(keys)-unlistedShown, label.Field, label.Name)
		}
		remarks = append(remarks, remark)
	}
	return remarks
}
