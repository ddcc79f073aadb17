// Package floatsum adds floats without losing their last digits.
//
// A plain sum depends on the order of its terms, which on several cores differs from one time to the next.
// An amount that lies just on half a cent would then be billed now up and now down.
package floatsum

// Sum is 0 at first.
type Sum struct {
	// Lost is what rounding has taken from Rounded. They are exported so that a sum can be stored.
	Rounded, Lost float64
}

// Add uses Knuth's two-sum, which gives the error of an addition exactly.
func (s *Sum) Add(term float64) {
	total := s.Rounded + term
	ofTerm := total - s.Rounded
	ofSum := total - ofTerm
	s.Lost += (s.Rounded - ofSum) + (term - ofTerm)
	s.Rounded = total
}

// Merge adds another sum.
func (s *Sum) Merge(other Sum) {
	s.Add(other.Rounded)
	s.Lost += other.Lost
}

// Value is the float nearest to the true sum.
func (s Sum) Value() float64 { return s.Rounded + s.Lost }
