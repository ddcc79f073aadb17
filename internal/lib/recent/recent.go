// Package recent recognises repeats, in memory that does not grow with history.
package recent

// Set remembers the latest keys. The zero Set is empty. Its fields are stored, by name, in checkpoints.
type Set[K comparable] struct{ New, Old map[K]bool }

// Add remembers a key until between size and twice as many others have followed it.
func (s *Set[K]) Add(key K, size int) {
	if len(s.New) >= size {
		s.New, s.Old = s.Old, s.New
		clear(s.New)
	}
	if s.New == nil {
		s.New = map[K]bool{}
	}
	s.New[key] = true
}

// Has reports whether a key is remembered.
func (s *Set[K]) Has(key K) bool { return s.New[key] || s.Old[key] }
