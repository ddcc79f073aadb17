package labelsheet

import (
	"fmt"
	"strings"

	"github.com/qstream-hpc/qstream/internal/tariff"
)

// seen finds rows that contradict earlier ones.
type seen struct {
	// byKey has the value that each key has from each date, and byValue each value by its lower case.
	byKey   map[datedKey]occurrence
	byValue map[string]occurrence
}

type datedKey struct {
	key  string
	from tariff.Date
}

type occurrence struct {
	value string
	line  int
}

func newSeen() seen { return seen{byKey: map[datedKey]occurrence{}, byValue: map[string]occurrence{}} }

func (s seen) add(entry tariff.Entry, line int) error {
	key := datedKey{strings.ToLower(entry.Key), entry.From}
	if earlier, found := s.byKey[key]; found && earlier.value != entry.Value {
		return fmt.Errorf("%.60q has %q on line %d; remove one row, or say from when the newer holds in a column %s",
			entry.Key, earlier.value, earlier.line, fromColumn)
	}
	lower := strings.ToLower(entry.Value)
	if earlier, found := s.byValue[lower]; found && earlier.value != entry.Value {
		return fmt.Errorf("%q is written %q on line %d, and would get two bills; write both alike",
			entry.Value, earlier.value, earlier.line)
	}
	s.byKey[key] = occurrence{entry.Value, line}
	s.byValue[lower] = occurrence{entry.Value, line}
	return nil
}
