package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
)

const (
	pricesFile      = "prices.csv"
	departmentsFile = "departments.csv"
	budgetsFile     = "budgets.csv"
)

const departments = `group,department
structures,Engineering
fluids,Engineering
silicon,Electronics
materials,Research
data,Research
`

// amounts leave one project over its budget from the start, and one near it.
var amounts = []struct {
	project string
	amount  int
}{
	{"aero-wing", 15000}, {"battery-cell", 800}, {"crash-safety", 24000}, {"landing-gear", 1000},
	{"marine-hull", 1100}, {"soc-verify", 1500}, {"surrogates", 4000},
}

// writeSheets writes what a site would keep in spreadsheets. The budgets run for four weeks from the log's first day.
func writeSheets(dir string, began time.Time) error {
	budgets := "project,amount,from,to\n"
	from := began.Format(time.DateOnly)
	to := began.AddDate(0, 0, 28).Format(time.DateOnly)
	for _, budget := range amounts {
		budgets += fmt.Sprintf("%s,%d,%s,%s\n", budget.project, budget.amount, from, to)
	}
	sheets := map[string]string{pricesFile: simulate.Prices, departmentsFile: departments, budgetsFile: budgets}
	for name, text := range sheets {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
