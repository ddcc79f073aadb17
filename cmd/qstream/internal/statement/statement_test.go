package statement

import (
	"bytes"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestLinesAreRoundedSoThatTheyAddUp(t *testing.T) {
	testenv.Equal(t, "thirds", apportion([]float64{0.334, 0.333, 0.333}), []Cents{34, 33, 33})
	testenv.Equal(t, "too many", apportion([]float64{0.006, 0.007, 0.008}), []Cents{0, 1, 1})
	testenv.Equal(t, "half a cent", apportion([]float64{1.005}), []Cents{101})
	testenv.Equal(t, "none", apportion(nil), []Cents{})

	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		// In tenths of a cent the true sum is a whole number.
		amounts := make([]float64, 1+random.IntN(20))
		tenths := 0
		for i := range amounts {
			amount := random.IntN(20_000) - 2000
			amounts[i] = float64(amount) / 1000
			tenths += amount
		}
		var total Cents
		for i, cents := range apportion(amounts) {
			total += cents
			testenv.Equal(t, "a line is within a cent", math.Abs(cents.Float()-amounts[i]) < 0.01, true)
		}
		testenv.Equal(t, "the total", total, Cents(math.Round(float64(tenths)/10)))
	}
}

// Job 1 has 12 hours of September on 2 cores. Job 2 has 1 hour on 1. Job 3 is in no queue that has a rate.
const log = `08/31/2026 12:00:00;S;1.h;user=ada account="=1+1" jobname=@x` + "\x07" +
	` queue=q start=1788177600 exec_host=n/0*2 
09/01/2026 12:00:00;E;1.h;user=ada account="=1+1" jobname=@x` + "\x07" +
	` queue=q start=1788177600 exec_host=n/0*2 end=1788264000
09/01/2026 13:00:00;E;2.h;user=bob account="007" jobname=1e3 queue=q start=1788264000 exec_host=n/0 end=1788267600
09/01/2026 13:00:00;E;3.h;user=bob account="007" jobname=odd queue=z start=1788264000 exec_host=n/0 end=1788267600
`

func september(t *testing.T) *Statement {
	prices, err := tariff.New(tariff.Costs{
		Currency: "CHF", Rates: []tariff.Rate{{Queue: "q", CoreHour: 0.125}}, Factors: []tariff.Factor{{Factor: 0.9}},
	}, nodeclass.Nodes{})
	testenv.Must(t, err)
	options := report.Options{By: []string{"account"}, Currency: "CHF"}
	options.From, options.To, err = report.ParseMonth("2026-09", time.UTC)
	testenv.Must(t, err)
	files := report.Files{
		{Paths: []string{"-"}, Stdin: strings.NewReader(log), Source: job.Source{Cluster: "c"}, Zone: time.UTC},
	}
	s, err := Make(t.Context(), options, report.Input{History: files, Tariff: prices, Log: slog.Default()}, true)
	testenv.Must(t, err)
	return s
}

func TestCSVHasTheLinesAloneAndNoFormula(t *testing.T) {
	var text strings.Builder
	testenv.Must(t, september(t).WriteCSV(&text))
	testenv.Equal(t, "the statement", text.String(), `account,item,quantity,rate,amount,currency
007,core-hours,1,0.125,0.12,CHF
007,factor for all runs,0.125,-0.1,-0.01,CHF
'=1+1,core-hours,24,0.125,3.00,CHF
'=1+1,factor for all runs,3,-0.1,-0.30,CHF
`)
}

func TestTheTableShowsAPayersUnpricedRuns(t *testing.T) {
	var text strings.Builder
	testenv.Must(t, september(t).WriteTable(&text))
	words := strings.Join(strings.Fields(text.String()), " ")
	testenv.Contains(t, words, "007 unpriced runs 1 - - 007 total 0.11", "=1+1 total 2.70 total 2.81")
}

func TestTheWorkbookHasNumbersAsNumbersAndTextAsText(t *testing.T) {
	var file bytes.Buffer
	testenv.Must(t, september(t).WriteWorkbook(&file))
	book, err := excelize.OpenReader(&file)
	testenv.Must(t, err)
	defer book.Close()
	textOf := func(sheet string) string {
		rows, err := book.GetRows(sheet)
		testenv.Must(t, err)
		var text strings.Builder
		for _, row := range rows {
			text.WriteString(strings.Join(row, "|") + "\n")
		}
		return text.String()
	}
	testenv.Contains(t, textOf("Summary"), "Statement for September 2026", "From|2026-09-01 00:00:00", "Currency|CHF",
		"The total may be short", "007|2|1|0.11\n=1+1|1|0|2.70\ntotal|||2.81", "Unpriced runs:")
	testenv.Contains(t, textOf("Runs"), "007|c|2|1e3|bob|", "|unpriced: the job has no instance type",
		"|2026-08-31 12:00:00|2026-09-01 00:00:00|2026-09-01 12:00:00|core-hours|24.000|0.125|3.0000")

	for cell, want := range map[string]excelize.CellType{
		"A2": excelize.CellTypeInlineString, "A4": excelize.CellTypeInlineString, "E2": excelize.CellTypeUnset,
	} {
		kind, err := book.GetCellType("Lines", cell)
		testenv.Must(t, err)
		testenv.Equal(t, "the type of "+cell, kind, want)
	}
	for sheet, cell := range map[string]string{"Summary": "D11", "Lines": "E6"} {
		sum, err := book.CalcCellValue(sheet, cell)
		testenv.Must(t, err)
		testenv.Equal(t, "the formula in "+sheet, sum, "2.81")
	}
}
