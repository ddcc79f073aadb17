// Package nearest finds the name that a misspelt one most likely stands for.
package nearest

import (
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
			s.Nearest = name
			s.distance = distance
		}
	}
}

func fold(name string) string { return strings.ToLower(name[:min(len(name), comparedBytes)]) }
