package sheet

import (
	"slices"

	"github.com/agnivade/levenshtein"
)

// Misspelt finds a column that is nearly called like one which the sheet lacks.
func (s *Sheet) Misspelt(column string) (index int, found bool) {
	return s.InPlaceOf(column, func(name string) bool { return isNear(name, column) })
}

// InPlaceOf finds a column whose name suggests one which the sheet lacks.
func (s *Sheet) InPlaceOf(column string, suggests func(name string) bool) (index int, found bool) {
	if s.Has(column) {
		return 0, false
	}
	index = slices.IndexFunc(s.Header().Cells, func(heading string) bool {
		name := ColumnName(heading)
		return !s.Has(name) && suggests(name)
	})
	return index, index >= 0
}

// isNear allows two letters exchanged, or a wrong, missing or extra one in every six, but at most two.
// With more, reason would pass for region, and effective_to for effective_from.
func isNear(name, column string) bool {
	slips := min(len(column)/6, 2)
	if len(name) > len(column)+slips {
		return false
	}
	hasSameLetters := slices.Equal(sortedLetters(name), sortedLetters(column))
	if hasSameLetters {
		slips = 2 // which is what an exchange of two letters counts as
	}
	return levenshtein.ComputeDistance(name, column) <= slips
}

func sortedLetters(name string) []rune { return slices.Sorted(slices.Values([]rune(name))) }

// Values are the cells of the column at an index that are not blank.
func (s *Sheet) Values(index int) (values []string) {
	for _, row := range s.Body() {
		if value := row.Cell(index); !IsBlank(value) {
			values = append(values, value)
		}
	}
	return values
}

// Ignored are the headings of the site's own columns.
func (s *Sheet) Ignored() (headings []string) {
	for i, heading := range s.Header().Cells {
		if s.IsSitesOwn(i) {
			headings = append(headings, heading)
		}
	}
	return headings
}
