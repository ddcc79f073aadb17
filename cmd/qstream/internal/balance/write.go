package balance

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/schemas"
)

const idleShown = 10

// Heading states the time and the currency.
func (b *Balances) Heading() string {
	const format = "Balances at %s, in time zone %s and in %s. A period ends just before its \"to\"."
	return fmt.Sprintf(format, b.at.Format(time.DateTime), b.at.Location(), b.currency)
}

// WriteJSON writes a line for each budget, as the public topic has it.
func (b *Balances) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	for _, balance := range b.All() {
		if err := encoder.Encode(balance); err != nil {
			return err
		}
	}
	return nil
}

// WriteCSV writes a header, and a row for each budget.
func (b *Balances) WriteCSV(w io.Writer) error {
	lines := [][]string{append(b.header(), "currency", "over", "unpriced")}
	for _, balance := range b.All() {
		cells := append(table.TextCells(balance.Value), figures(&balance)...)
		lines = append(lines, append(cells, balance.Currency, fmt.Sprint(balance.Over), fmt.Sprint(balance.Unpriced)))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// WriteTable is for a terminal.
func (b *Balances) WriteTable(w io.Writer) error {
	lines := [][]string{append(b.header(), "used", "unpriced")}
	for _, balance := range b.All() {
		cells := append(table.PrintableCells(balance.Value), figures(&balance)...)
		lines = append(lines, append(cells, used(&balance), fmt.Sprint(balance.Unpriced)))
	}
	_, err := io.WriteString(w, table.Align(lines, 3))
	return err
}

func (b *Balances) header() []string {
	return []string{b.book.Field, "from", "to", "amount", "spent", "accruing", "forecast"}
}

func figures(b *schemas.Budget) []string {
	forecast := ""
	if b.Forecast != nil {
		forecast = money(*b.Forecast)
	}
	return []string{bound(b.From), bound(b.To), money(b.Amount), money(b.Spent), money(b.Accruing), forecast}
}

func money(amount float64) string { return fmt.Sprintf("%.2f", amount) }

func bound(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.TrimSuffix(t.Format(time.DateTime), " 00:00:00")
}

// used rounds down, so that 100% means that all is used.
func used(b *schemas.Budget) string {
	if b.Amount == 0 {
		return "over"
	}
	percent := fmt.Sprintf("%d%%", int64(100*(b.Spent+b.Accruing)/b.Amount+1e-9))
	if b.Over {
		return "over: " + percent
	}
	return percent
}

// Remarks are what must be said beside the figures. Each paragraph begins with an empty line.
func (b *Balances) Remarks() (text string) {
	doubts := b.doubts()
	for _, s := range b.sums {
		if s.unpriced > 0 {
			doubts = append(doubts, "Some runs are unpriced. qstream report --by unpriced_reason says why.")
			break
		}
	}
	if len(doubts) > 0 {
		text = "\nThe balances may be short:\n  " + strings.Join(table.PrintableCells(doubts...), "\n  ") + "\n"
	}
	if idle := b.idle(); len(idle) > 0 {
		const format = "\nBudgets that have begun, and that no run counts against yet: %d. " +
			"They may be misspelt.\n  %s\n"
		text += fmt.Sprintf(format, len(idle), strings.Join(idle[:min(len(idle), idleShown)], ", "))
	}
	return text
}

func (b *Balances) idle() (values []string) {
	for _, of := range b.book.All {
		if b.sums[of] == nil && of.Period.From <= b.at.Unix() {
			values = append(values, table.Printable(of.Value))
		}
	}
	return values
}
