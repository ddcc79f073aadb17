package pricebook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// checkSpelling refuses a column that is nearly called like an optional one, and whose values would count there.
// One that changes nothing may stay: it can be the site's own, and an upgrade must not stop for it.
func (s *sheet) checkSpelling(configuredRegion string) error {
	header := s.rows[s.header]
	for _, column := range []string{reservedColumn, regionColumn, fromColumn, versionColumn} {
		if _, exists := s.columns[column]; exists {
			continue
		}
		i := slices.IndexFunc(header.cells, func(heading string) bool { return isNear(columnName(heading), column) })
		if i >= 0 && wouldCount(column, s.values(i), configuredRegion) {
			return fmt.Errorf("line %d: the column %.40q would be ignored; "+
				"call it %s, or if it is your own, something unlike that", header.line, header.cells[i], column)
		}
	}
	return nil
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

// values are the cells of one column that are not blank, in lower case.
func (s *sheet) values(index int) (values []string) {
	for _, r := range s.body() {
		if value := r.cell(index); !isBlank(value) {
			values = append(values, strings.ToLower(value))
		}
	}
	return values
}

func wouldCount(column string, values []string, configuredRegion string) bool {
	return slices.ContainsFunc(values, func(value string) bool {
		switch column {
		case regionColumn:
			return value != strings.ToLower(cmp.Or(configuredRegion, values[0]))
		case versionColumn:
			return value != formatVersion
		default:
			return strings.ContainsAny(value, digits) // as any date or price has, however badly it is written
		}
	})
}
