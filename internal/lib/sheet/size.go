package sheet

import (
	"bytes"
	"fmt"
)

const (
	// These are a spreadsheet's limits, since one may save all of its empty rows or columns.
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

// checkShape refuses a file of so many tiny rows or cells that it would take gigabytes of memory.
func checkShape(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if number > maxRows {
			return fmt.Errorf("there are more than %d lines; check that it is the right file", maxRows)
		}
		for _, separator := range separators {
			if bytes.Count(line, []byte{byte(separator)}) >= maxColumns {
				return fmt.Errorf("line %d has more than %d cells; check that it is the right file", number, maxColumns)
			}
		}
	}
	return nil
}
