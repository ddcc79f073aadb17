package statement

import (
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
)

// WriteTable writes each payer's lines and total for people to read.
func (s *Statement) WriteTable(w io.Writer) error {
	lines := [][]string{append(slices.Clone(s.By), "item", "quantity", "rate", "amount")}
	add := func(values []string, cells ...string) {
		lines = append(lines, append(table.PrintableCells(values...), cells...))
	}
	for _, payer := range s.Payers {
		for _, line := range payer.Lines {
			quantity := strconv.FormatFloat(line.Quantity, 'f', 3, 64)
			add(payer.Values, table.Printable(string(line.Item)), quantity, shortest(line.Rate), line.Amount.String())
		}
		if payer.Unpriced > 0 {
			add(payer.Values, "unpriced runs", strconv.FormatInt(payer.Unpriced, 10), "-", "-")
		}
		add(payer.Values, "total", "", "", payer.Total.String())
	}
	everybody := make([]string, len(s.By))
	everybody[0] = "total"
	add(everybody, "", "", "", s.Total.String())
	_, err := io.WriteString(w, table.Align(lines, len(s.By)+1))
	return err
}

// WriteCSV writes the lines alone, so that the sum of the amounts is the total.
func (s *Statement) WriteCSV(w io.Writer) error {
	lines := [][]string{append(table.TextCells(s.By...), "item", "quantity", "rate", "amount", "currency")}
	for _, payer := range s.Payers {
		for _, line := range payer.Lines {
			cells := append(table.TextCells(payer.Values...), table.TextCells(string(line.Item))...)
			quantity := shortest(millionths(line.Quantity))
			lines = append(lines, append(cells, quantity, shortest(line.Rate), line.Amount.String(), s.Currency))
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func shortest(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

func millionths(number float64) float64 { return math.Round(number*1e6) / 1e6 }
