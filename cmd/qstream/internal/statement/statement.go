// Package statement makes the bills of a period: for each payer, a line for each item and rate.
package statement

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
)

// Statement is a split report whose rows are payers. That has the period and the remarks.
type Statement struct {
	*report.Report
	// Payers are in the order of their names.
	Payers []Payer
	Total  Cents
	// runs is nil unless they were asked for.
	runs []runLine
}

// Payer is whoever has a value for each of the report's fields.
type Payer struct {
	Values []string
	Lines  []Line
	// Total is the sum of the lines' amounts.
	Total          Cents
	Runs, Unpriced int64
}

// Line is all of a payer's charges for one item at one rate.
type Line struct {
	Item           job.Item
	Quantity, Rate float64
	Amount         Cents
}

type lineKey struct {
	item job.Item
	rate float64
}

type lineSum struct{ quantity, amount floatsum.Sum }

// Make reads the runs. WithRuns keeps each one's charges, which only a workbook shows.
func Make(ctx context.Context, options report.Options, in report.Input, withRuns bool) (*Statement, error) {
	s := &Statement{}
	sums := map[*report.Row]map[lineKey]*lineSum{}
	options.Split = true
	options.Each = func(row *report.Row, part *report.Part) {
		if sums[row] == nil {
			sums[row] = map[lineKey]*lineSum{}
		}
		addCharges(sums[row], part.Bill.Charges)
		if withRuns {
			s.runs = append(s.runs, s.runLineOf(row, part))
		}
	}
	s.Report = report.New(options)
	if err := s.Read(ctx, in); err != nil {
		return nil, err
	}
	for row, lines := range sums {
		payer := payerOf(row, lines)
		s.Payers = append(s.Payers, payer)
		s.Total += payer.Total
	}
	slices.SortFunc(s.Payers, func(a, b Payer) int { return slices.Compare(a.Values, b.Values) })
	slices.SortFunc(s.runs, compareRuns)
	return s, nil
}

func addCharges(sums map[lineKey]*lineSum, charges job.Charges) {
	for _, charge := range charges {
		key := lineKey{charge.Item, charge.Rate}
		if sums[key] == nil {
			sums[key] = &lineSum{}
		}
		sums[key].quantity.Add(charge.Quantity)
		sums[key].amount.Add(charge.Amount)
	}
}

func payerOf(row *report.Row, sums map[lineKey]*lineSum) Payer {
	payer := Payer{Values: row.Values, Runs: row.Jobs, Unpriced: row.Unpriced}
	keys := slices.SortedFunc(maps.Keys(sums), compareLines)
	amounts := make([]float64, len(keys))
	for i, key := range keys {
		amounts[i] = sums[key].amount.Value()
	}
	for i, cents := range apportion(amounts) {
		key := keys[i]
		line := Line{Item: key.item, Quantity: sums[key].quantity.Value(), Rate: key.rate, Amount: cents}
		payer.Lines = append(payer.Lines, line)
		payer.Total += cents
	}
	return payer
}

// compareLines puts the factors after what they multiply.
func compareLines(a, b lineKey) int {
	rank := func(key lineKey) int {
		if key.item.IsFactor() {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)),
		strings.Compare(strings.ToLower(string(a.item)), strings.ToLower(string(b.item))),
		cmp.Compare(a.item, b.item),
		cmp.Compare(a.rate, b.rate),
	)
}
