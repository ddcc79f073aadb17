package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const reasonsShown = 3

func (r *Report) labelled(label string, sum Sum) *Row {
	values := make([]string, len(r.By))
	values[0] = label
	return &Row{values, sum}
}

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
		others := r.labelled(fmt.Sprintf("(%d others)", len(rows)-limit), Sum{})
		for _, row := range rows[limit:] {
			others.add(row.Sum)
		}
		rows = append(rows[:limit], others)
	}
	lines := [][]string{append(slices.Clone(r.By), "jobs", "core-hours", "mean wait", "cost", "unpriced")}
	for _, row := range append(rows, r.labelled("total", r.Total)) {
		var cells []string
		for _, value := range row.Values {
			cells = append(cells, printable(value))
		}
		wait := int64(row.meanWait() + 0.5)
		lines = append(lines, append(cells, fmt.Sprint(row.Jobs), fmt.Sprintf("%.1f", row.CoreHours),
			fmt.Sprintf("%d:%02d:%02d", wait/3600, wait/60%60, wait%60), cmp.Or(row.cost(2), "-"), fmt.Sprint(row.Unpriced)))
	}
	_, err := io.WriteString(w, align(lines, len(r.By)))
	return err
}

// cost is empty, and not 0, when no run has one.
func (s *Sum) cost(decimals int) string {
	if s.Jobs > 0 && s.Unpriced == s.Jobs {
		return ""
	}
	return strconv.FormatFloat(s.Cost, 'f', decimals, 64)
}

// printable keeps a user's text from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return text
}

// align puts the first columns to the left and the figures to the right, which text/tabwriter cannot mix.
func align(lines [][]string, left int) string {
	const widest = 60
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), widest))
		}
	}
	var text strings.Builder
	for _, cells := range lines {
		for i, cell := range cells {
			if i < left {
				fmt.Fprintf(&text, "%-*s", widths[i]+2, cell+" ")
			} else {
				fmt.Fprintf(&text, "%*s", widths[i]+min(i-left, 1)*2, cell)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// WriteUnpriced gives the commonest reasons why runs have no cost, if any have none.
func (r *Report) WriteUnpriced(w io.Writer) {
	reasons := slices.SortedFunc(maps.Keys(r.unpriced), func(a, b string) int { return cmp.Or(cmp.Compare(r.unpriced[b], r.unpriced[a]), cmp.Compare(a, b)) })
	if len(reasons) > 0 {
		fmt.Fprintln(w, "\nUnpriced runs:")
	}
	for _, reason := range reasons[:min(len(reasons), reasonsShown)] {
		fmt.Fprintf(w, "%6d  %s\n", r.unpriced[reason], printable(reason))
	}
}

// WriteCSV writes a header, the rows and the total.
func (r *Report) WriteCSV(w io.Writer) error {
	lines := [][]string{append(asText(r.By), "jobs", "core_hours", "mean_wait_seconds", "cost", "unpriced")}
	for _, row := range append(r.Rows(), r.labelled("(total)", r.Total)) {
		lines = append(lines, append(asText(row.Values),
			fmt.Sprint(row.Jobs), fmt.Sprintf("%.6f", row.CoreHours), fmt.Sprintf("%.1f", row.meanWait()), row.cost(6), fmt.Sprint(row.Unpriced)))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// asText keeps a spreadsheet from taking a cell for a formula.
func asText(values []string) []string {
	cells := slices.Clone(values)
	for i, cell := range cells {
		if strings.IndexAny(cell, "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			cells[i] = "'" + cell
		}
	}
	return cells
}

// WriteJSON writes one object.
func (r *Report) WriteJSON(w io.Writer) error {
	figures := func(sum Sum) map[string]any {
		row := map[string]any{"jobs": sum.Jobs, "core_hours": sum.CoreHours, "mean_wait_seconds": sum.meanWait(), "cost": sum.Cost, "unpriced": sum.Unpriced}
		if sum.cost(0) == "" {
			row["cost"] = nil
		}
		return row
	}
	rows := []map[string]any{}
	for _, row := range r.Rows() {
		group := map[string]string{}
		for i, field := range r.By {
			group[field] = row.Values[i]
		}
		rows = append(rows, figures(row.Sum))
		rows[len(rows)-1]["group"] = group
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		By       []string         `json:"by"`
		From     time.Time        `json:"from,omitzero"`
		To       time.Time        `json:"to,omitzero"`
		Timezone string           `json:"timezone"`
		Rows     []map[string]any `json:"rows"`
		Total    map[string]any   `json:"total"`
	}{r.By, r.From, r.To, r.Zone.String(), rows, figures(r.Total)})
}
