// Package nearest finds the name that a misspelt one most likely stands for.
package nearest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Only so many bytes of a name are compared, since the work grows with the product of two lengths.
const comparedBytes = 256

// Search keeps the nearest of the names that it is offered, so they need not be kept. Only Wanted is required.
type Search struct {
	Wanted string
	// Nearest is empty until a name has been offered. Of equally near ones it is the first in the alphabet.
	Nearest  string
	distance int
}

// Offer considers some names. The nearest takes the fewest edits to become Wanted, letter case aside.
func (s *Search) Offer(names ...string) {
	wanted := fold(s.Wanted)
	for _, name := range names {
		if name == "" {
			continue
		}
		distance := levenshtein.ComputeDistance(wanted, fold(name))
		if s.Nearest == "" || distance < s.distance || distance == s.distance && name < s.Nearest {
			s.Nearest = strings.Clone(name)
			s.distance = distance
		}
	}
}

// IsSlip reports whether Wanted is so like Nearest that it is most likely a slip for it:
// a wrong letter in every four, the same letters in another order, one name cut short, or a long common beginning.
func (s *Search) IsSlip() bool {
	if s.Nearest == "" {
		return false
	}
	wanted, found := fold(s.Wanted), fold(s.Nearest)
	beginning := min(len(wanted), len(found), 6)
	beginAlike := beginning >= 3 && wanted[:beginning] == found[:beginning]
	return s.distance <= max(1, len(wanted)/4) || beginAlike || slices.Equal(letters(wanted), letters(found))
}

func letters(name string) []rune { return slices.Sorted(slices.Values([]rune(name))) }

func fold(name string) string { return strings.ToLower(name[:min(len(name), comparedBytes)]) }
