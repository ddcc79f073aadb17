package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	// A longer value pushes its own line out, and leaves the others as they are.
	widestColumn = 60
	columnGap    = 2
)

// Period states which runs the report covers.
func (r *Report) Period() string {
	text := "Runs that ended"
	if !r.From.IsZero() {
		text += " from " + r.From.In(r.Zone).Format(time.DateTime)
	}
	if !r.To.IsZero() {
		text += " before " + r.To.In(r.Zone).Format(time.DateTime)
	}
	if r.From.IsZero() && r.To.IsZero() {
		text += " at any time"
	}
	return text + ", in time zone " + r.Zone.String() + ". Costs are in USD."
}

// WriteTable writes the rows for people to read. With a limit above 0, those beyond it are summed in one.
func (r *Report) WriteTable(w io.Writer, limit int) error {
	rows := r.Rows()
	if limit > 0 && len(rows) > limit+1 {
		others := r.labelledRow(fmt.Sprintf("(%d others)", len(rows)-limit), Sum{})
		for _, row := range rows[limit:] {
			others.add(row.Sum)
		}
		rows = append(rows[:limit], others)
	}
	rows = append(rows, r.labelledRow("total", r.Total))

	header := append(slices.Clone(r.By), "jobs", "core-hours", "mean wait", "cost", "unpriced")
	lines := [][]string{header}
	for _, row := range rows {
		lines = append(lines, row.tableCells())
	}
	_, err := io.WriteString(w, align(lines, len(r.By)))
	return err
}

func (r *Row) tableCells() []string {
	wait := int64(r.meanWait() + 0.5)
	return append(printableCells(r.Values),
		fmt.Sprint(r.Jobs),
		fmt.Sprintf("%.1f", r.CoreHours),
		fmt.Sprintf("%d:%02d:%02d", wait/3600, wait/60%60, wait%60),
		r.costCell(),
		fmt.Sprint(r.Unpriced),
	)
}

func (s *Sum) costCell() string { return cmp.Or(s.formatCost(2), "-") }

func printableCells(values []string) (cells []string) {
	for _, value := range values {
		cells = append(cells, printable(value))
	}
	return cells
}

// printable keeps a user's text from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return text
}

// align puts the first columns to the left and the figures to the right, which text/tabwriter cannot mix.
func align(lines [][]string, leftColumns int) string {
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
