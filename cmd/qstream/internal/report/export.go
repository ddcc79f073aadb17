package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// WriteCSV writes a header, the rows and the total.
func (r *Report) WriteCSV(w io.Writer) error {
	rows := append(r.Rows(), r.labelledRow("(total)", r.Total))
	header := append(asText(r.By), "jobs", "core_hours", "mean_wait_seconds", "cost", "unpriced")
	lines := [][]string{header}
	for _, row := range rows {
		lines = append(lines, row.csvCells())
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func (r *Row) csvCells() []string {
	return append(asText(r.Values),
		fmt.Sprint(r.Jobs),
		fmt.Sprintf("%.6f", r.CoreHours),
		fmt.Sprintf("%.1f", r.meanWait()),
		r.formatCost(6),
		fmt.Sprint(r.Unpriced),
	)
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

type jsonReport struct {
	By       []string  `json:"by"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Timezone string    `json:"timezone"`
	Rows     []jsonRow `json:"rows"`
	Total    jsonRow   `json:"total"`
}

type jsonRow struct {
	CoreHours float64 `json:"core_hours"`
	// Cost is null if the runs are unpriced.
	Cost *float64 `json:"cost"`
	// Group is absent from the total.
	Group           map[string]string `json:"group,omitempty"`
	Jobs            int64             `json:"jobs"`
	MeanWaitSeconds float64           `json:"mean_wait_seconds"`
	Unpriced        int64             `json:"unpriced"`
}

func newJSONRow(group map[string]string, sum Sum) jsonRow {
	row := jsonRow{
		CoreHours:       sum.CoreHours,
		Group:           group,
		Jobs:            sum.Jobs,
		MeanWaitSeconds: sum.meanWait(),
		Unpriced:        sum.Unpriced,
	}
	if !sum.isUnpriced() {
		row.Cost = &sum.Cost
	}
	return row
}

// WriteJSON writes one object.
func (r *Report) WriteJSON(w io.Writer) error {
	rows := []jsonRow{} // not nil, which would be null
	for _, row := range r.Rows() {
		group := map[string]string{}
		for i, field := range r.By {
			group[field] = row.Values[i]
		}
		rows = append(rows, newJSONRow(group, row.Sum))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(jsonReport{
		By:       r.By,
		From:     r.From,
		To:       r.To,
		Timezone: r.Zone.String(),
		Rows:     rows,
		Total:    newJSONRow(nil, r.Total),
	})
}
