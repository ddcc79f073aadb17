package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
)

// WriteCSV writes a header, the rows and the total.
func (r *Report) WriteCSV(w io.Writer) error {
	header := append(table.TextCells(r.By...), "jobs", "core_hours", "mean_wait_seconds", "cost", "unpriced")
	for _, column := range r.Show {
		header = append(header, column.Name)
	}
	lines := [][]string{header}
	for _, row := range append(r.Rows(), r.labelledRow("(total)", r.Total)) {
		shown := r.shownCells(row, "", func(_ Column, value float64) string { return fmt.Sprintf("%.6f", value) })
		lines = append(lines, append(row.csvCells(), shown...))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func (r *Row) csvCells() []string {
	return append(table.TextCells(r.Values...),
		fmt.Sprint(r.Jobs),
		fmt.Sprintf("%.6f", r.CoreHours()),
		fmt.Sprintf("%.1f", r.meanWait()),
		r.formatCost(6),
		fmt.Sprint(r.Unpriced),
	)
}

type jsonReport struct {
	By       []string  `json:"by"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Timezone string    `json:"timezone"`
	// Currency is absent for USD.
	Currency string    `json:"currency,omitempty"`
	Split    bool      `json:"split,omitempty"`
	Rows     []jsonRow `json:"rows"`
	Total    jsonRow   `json:"total"`
}

// jsonRow has null for a figure that is not known, as the cost is not if the runs are unpriced.
type jsonRow map[string]any

func (r *Report) jsonRow(row *Row) jsonRow {
	figures := jsonRow{
		"core_hours":        row.CoreHours(),
		"cost":              orNull(row.Cost(), !row.isUnpriced()),
		"jobs":              row.Jobs,
		"mean_wait_seconds": row.meanWait(),
		"unpriced":          row.Unpriced,
	}
	for _, column := range r.Show {
		figures[column.Name] = orNull(column.value(r, row))
	}
	if !row.isLabelled {
		group := map[string]string{}
		for i, field := range r.By {
			group[field] = row.Values[i]
		}
		figures["group"] = group
	}
	return figures
}

func orNull(value float64, known bool) *float64 {
	if !known {
		return nil
	}
	return &value
}

// WriteJSON writes one object.
func (r *Report) WriteJSON(w io.Writer) error {
	report := jsonReport{
		By:       r.By,
		From:     r.From,
		To:       r.To,
		Timezone: r.Zone.String(),
		Split:    r.Split,
		Rows:     []jsonRow{}, // not nil, which would be null
		Total:    r.jsonRow(r.labelledRow("", r.Total)),
	}
	if r.Currency != job.USD {
		report.Currency = r.Currency
	}
	for _, row := range r.Rows() {
		report.Rows = append(report.Rows, r.jsonRow(row))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
