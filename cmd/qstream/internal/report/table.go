package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
)

// WriteTable writes the rows for people to read. With a limit above 0, those beyond it are summed in one.
func (r *Report) WriteTable(w io.Writer, limit int) error {
	rows := r.Rows()
	if limit > 0 && len(rows) > limit+1 {
		others := r.labelledRow(fmt.Sprintf("(%d others)", len(rows)-limit), Sum{})
		for _, row := range rows[limit:] {
			others.add(&row.Sum)
		}
		rows = append(rows[:limit], others)
	}
	rows = append(rows, r.labelledRow("total", r.Total))

	header := append(slices.Clone(r.By), "jobs", "core-hours", "mean wait", "cost", "unpriced")
	for _, column := range r.Show {
		header = append(header, column.heading)
	}
	lines := [][]string{header}
	for _, row := range rows {
		shown := r.shownCells(row, "-", func(column Column, value float64) string { return column.inTable(value) })
		lines = append(lines, append(row.tableCells(), shown...))
	}
	_, err := io.WriteString(w, table.Align(lines, len(r.By)))
	return err
}

func (r *Row) tableCells() []string {
	return append(table.PrintableCells(r.Values...),
		fmt.Sprint(r.Jobs),
		tenths(r.CoreHours()),
		clock(r.meanWait()),
		r.costCell(),
		fmt.Sprint(r.Unpriced),
	)
}

func (s *Sum) costCell() string { return cmp.Or(s.formatCost(2), "-") }
