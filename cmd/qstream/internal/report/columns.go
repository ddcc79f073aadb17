package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
)

// Column is one that --show can add.
type Column struct {
	// Name is that of the flag, the CSV header and JSON.
	Name    string
	heading string
	value   func(*Report, *Row) (value float64, known bool)
	// inTable spells a value for people.
	inTable func(float64) string
}

// Utilisation is the column that needs Options.Capacity.
const Utilisation = "utilisation"

var columns = []Column{
	{"gpu_hours", "GPU-hours", func(_ *Report, row *Row) (float64, bool) { return row.gpuHours.Value(), true }, tenths},
	{"cpu_efficiency", "CPU used", func(_ *Report, row *Row) (float64, bool) { return row.cpu.value() }, percent},
	{"memory_efficiency", "memory used",
		func(_ *Report, row *Row) (float64, bool) { return row.memory.value() }, percent},
	{"wait_p50", "wait p50", func(_ *Report, row *Row) (float64, bool) { return row.waitPercentile(50) }, clock},
	{"wait_p95", "wait p95", func(_ *Report, row *Row) (float64, bool) { return row.waitPercentile(95) }, clock},
	{Utilisation, "utilisation", (*Report).utilisation, percent},
}

// ColumnNames are all that ParseColumn knows.
func ColumnNames() (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// Efficiencies are the columns that a report has whether it is made from Figures or from history.
func Efficiencies() []Column {
	isOther := func(column Column) bool { return !strings.HasSuffix(column.Name, "_efficiency") }
	return slices.DeleteFunc(slices.Clone(columns), isOther)
}

// ParseColumn also takes the American spelling.
func ParseColumn(text string) (Column, error) {
	name := strings.Replace(strings.TrimSpace(text), "utilization", Utilisation, 1)
	for _, column := range columns {
		if column.Name == name {
			return column, nil
		}
	}
	return Column{}, fmt.Errorf("%q is not one of %s", text, strings.Join(ColumnNames(), ", "))
}

// shownCells spells a row's further columns. One that is not known gets a placeholder.
func (r *Report) shownCells(row *Row, placeholder string, spell func(Column, float64) string) (cells []string) {
	for _, column := range r.Show {
		cell := placeholder
		if value, known := column.value(r, row); known {
			cell = spell(column, value)
		}
		cells = append(cells, cell)
	}
	return cells
}

func tenths(value float64) string { return strconv.FormatFloat(value, 'f', 1, 64) }

func percent(fraction float64) string { return tenths(100*fraction) + "%" }

func clock(seconds float64) string { return table.Duration(int64(seconds + 0.5)) }
