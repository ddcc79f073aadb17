package statement

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/qstream-hpc/qstream/internal/job"
)

// WriteWorkbook writes a summary, the lines, and the runs behind them.
func (s *Statement) WriteWorkbook(w io.Writer) error {
	book := newWorkbook()
	defer book.Close()
	s.writeSummary(book)
	s.writeLines(book)
	s.writeRuns(book)
	return book.finish(w)
}

func (s *Statement) payerColumns() (columns []column) {
	for _, field := range s.By {
		columns = append(columns, column{field, 24, text})
	}
	return columns
}

func (s *Statement) inCurrency(heading string) string { return heading + " (" + s.Currency + ")" }

func cellsOf(values []string, more ...any) (cells []any) {
	for _, value := range values {
		cells = append(cells, value)
	}
	return append(cells, more...)
}

func (s *Statement) writeSummary(book *workbook) {
	columns := append(s.payerColumns(),
		column{"runs", 20, count}, column{"unpriced runs", 16, count}, column{s.inCurrency("amount"), 18, money})
	sheet := book.begin("Summary", columns)
	sheet.writeBold("Statement for " + s.From.Format("January 2006"))
	sheet.writePlain("From", book.cell(style{format: moment}, s.wallClock(s.From.Unix())))
	sheet.writePlain("Before", book.cell(style{format: moment}, s.wallClock(s.To.Unix())))
	sheet.writePlain("Time zone", s.Zone.String())
	sheet.writePlain("Currency", s.Currency)
	if lacking := s.Shortfall().Err(); lacking != nil {
		sheet.writeBold("The total may be short or wrong: see the remarks below it.")
	}
	sheet.writePlain()
	sheet.writeHeader()
	for _, payer := range s.Payers {
		sheet.write(cellsOf(payer.Values, payer.Runs, payer.Unpriced, payer.Total.Float())...)
	}
	sheet.writeTotal(s.Total.Float())

	for remark := range strings.Lines(s.Remarks() + s.IdleRules()) {
		sheet.writePlain(strings.TrimRight(remark, "\n"))
	}
	sheet.end()
}

func (s *Statement) writeLines(book *workbook) {
	columns := append(s.payerColumns(), s.chargeColumns(money)...)
	sheet := book.beginList("Lines", columns)
	for _, payer := range s.Payers {
		for _, line := range payer.Lines {
			rounded := millionths(line.Quantity)
			sheet.write(cellsOf(payer.Values, string(line.Item), rounded, line.Rate, line.Amount.Float())...)
		}
	}
	sheet.writeTotal(s.Total.Float())
	sheet.end()
}

func (s *Statement) chargeColumns(amount format) []column {
	return []column{
		{"item", 34, text}, {"quantity", 16, quantity}, {"rate", 12, general}, {s.inCurrency("amount"), 18, amount},
	}
}

// writeRuns gives each charge of each run a row, with its amount not rounded.
func (s *Statement) writeRuns(book *workbook) {
	columns := append(s.payerColumns(),
		column{"cluster", 14, text}, column{"job", 14, text}, column{"job name", 24, text},
		column{"user", 14, text}, column{"project", 16, text}, column{"queue", 12, text},
		column{"outcome", 12, text}, column{"CPUs", 8, count},
		column{"started", 20, moment}, column{"billed from", 20, moment}, column{"billed until", 20, moment})
	columns = append(columns, s.chargeColumns(fineMoney)...)
	sheets := 1
	sheet := book.beginList("Runs", columns)
	for _, run := range s.runs {
		if sheet.rows+len(run.charges) >= excelize.TotalRows {
			sheet.end()
			sheets++
			sheet = book.beginList(fmt.Sprint("Runs ", sheets), columns)
		}
		cells := cellsOf(run.payer, run.cluster, run.jobID, run.name, run.user, run.project, run.queue,
			string(run.outcome), run.cpus, s.wallClock(run.start),
			s.wallClock(run.billed.From), s.wallClock(run.billed.To))
		for _, charge := range run.charges {
			sheet.write(append(cells, string(charge.Item), charge.Quantity, charge.Rate, charge.Amount)...)
		}
		if run.unpriced != nil {
			sheet.write(append(cells, "unpriced: "+run.unpriced.Error())...)
		} else if len(run.charges) == 0 {
			sheet.write(append(cells, "free", nil, nil, 0)...)
		}
	}
	sheet.end()
}

// wallClock is a time as a spreadsheet has it, with no zone. It is nil for a number that is no time.
func (s *Statement) wallClock(seconds int64) any {
	if !job.IsTime(seconds) {
		return nil
	}
	_, offset := time.Unix(seconds, 0).In(s.Zone).Zone()
	return time.Unix(seconds+int64(offset), 0).UTC()
}
