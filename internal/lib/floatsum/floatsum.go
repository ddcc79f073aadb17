// Package floatsum adds floats without losing their last digits.
//
// A plain sum depends on the order of its terms, which on several cores differs from one time to the next.
// An amount that lies just on half a cent would then be billed now up and now down.
package floatsum

// Sum is 0 at first.
type Sum struct {
	// lost is what rounding has taken from rounded.
	rounded, lost float64
}

// Add uses Knuth's two-sum, which gives the error of an addition exactly.
func (s *Sum) Add(term float64) {
	total := s.rounded + term
	ofTerm := total - s.rounded
	ofSum := total - ofTerm
	s.lost += (s.rounded - ofSum) + (term - ofTerm)
	s.rounded = total
}

// Merge adds another sum.
func (s *Sum) Merge(other Sum) {
	s.Add(other.rounded)
	s.lost += other.lost
}

// Value is the float nearest to the true sum.
func (s Sum) Value() float64 { return s.rounded + s.lost }
