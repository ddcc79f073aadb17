// Package table writes rows for terminals and spreadsheets, in which a user's text stays text.
package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// A longer value pushes its own line out, and leaves the others as they are.
	widestColumn = 60
	columnGap    = 2
)

// Printable keeps a user's text from steering the terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return text
}

// PrintableCells are a copy of some values.
func PrintableCells(values ...string) (cells []string) {
	for _, value := range values {
		cells = append(cells, Printable(value))
	}
	return cells
}

// TextCells keeps a spreadsheet from taking a cell of a CSV file for a formula.
func TextCells(values ...string) []string {
	cells := slices.Clone(values)
	for i, cell := range cells {
		if strings.IndexAny(cell, "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			cells[i] = "'" + cell
		}
	}
	return cells
}

// Align puts the first columns to the left and the figures to the right, which text/tabwriter cannot mix.
func Align(lines [][]string, leftColumns int) string {
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), widestColumn))
		}
	}
	var text strings.Builder
	for _, cells := range lines {
		for i, cell := range cells {
			switch {
			case i < leftColumns:
				fmt.Fprintf(&text, "%-*s", widths[i]+columnGap, cell+" ")
			case i == leftColumns: // the column before it ends in the gap
				fmt.Fprintf(&text, "%*s", widths[i], cell)
			default:
				fmt.Fprintf(&text, "%*s", columnGap+widths[i], cell)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
