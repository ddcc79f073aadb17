// Package pricing makes a bill of a run and a tariff.
//
// Costs are compared with EDH's, and between machines, to the last digit. So sums keep EDH's order,
// and a product is wrapped in float64(), which forbids the fused multiply-add of ARM processors.
package pricing

import (
	"errors"
	"fmt"
	"math"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// part is the stretch of a run that is being priced.
type part struct {
	run    *job.Run
	tariff *tariff.Tariff
	within job.Span
}

// span is the time of the run that lies in the part.
func (p part) span() job.Span { return p.run.Span().Overlap(p.within) }

// bootSeconds go to the part in which the run starts.
func (p part) bootSeconds() float64 {
	if !p.within.Has(p.run.Start) {
		return 0
	}
	return p.tariff.BootTime.Seconds()
}

// Price returns the bill for the part of a run that lies within a span, which may be job.Always. The bills for
// spans that follow each other add up to that for the whole, and none depends on what the run did later.
// A run that cannot be priced is never free: its bill has the reason.
func Price(run *job.Run, t *tariff.Tariff, within job.Span) job.Bill {
	p := part{run, t, within}
	labels := t.LabelsOf(run)
	bill, err := p.beforeFactors()
	if err == nil {
		p.applyFactors(&bill, t.FactorsOf(run, labels))
	}
	if isPlausible := math.Abs(bill.Cost) < job.LargestCost; err == nil && !isPlausible { // NaN is not
		err = errors.New("the job's amounts are too large to be true")
	}
	if err != nil {
		bill = job.Bill{Unpriced: err}
	}
	bill.Labels = labels
	return bill
}

// beforeFactors lists every charge. A host is paid for by a site rate if one covers it, and otherwise as an instance.
func (p part) beforeFactors() (bill job.Bill, err error) {
	if err := checkRun(p.run); err != nil {
		return bill, err
	}
	bill.Currency = p.tariff.Currency
	bill.Storage, err = p.storage()
	if err != nil {
		return bill, err
	}
	site, err := p.bySiteRates()
	if err != nil {
		return bill, err
	}
	listPrice, listErr := listPriceOf(p.run, p.tariff.Book)

	switch {
	case site.coversAll():
		bill.Source = job.FromSiteRates
		site.addTo(&bill)
		err = p.addConverted(&bill, job.USD, bill.Storage...)
	case listErr != nil && site.coversSome:
		err = fmt.Errorf("no rate in costs.rates covers node %.80s", site.uncovered[0])
	case listErr != nil:
		err = listErr
	default:
		err = p.addInstances(&bill, listPrice, &site)
	}
	if listErr == nil {
		p.addEstimates(&bill, listPrice)
	}
	return bill, err
}

func checkRun(run *job.Run) error {
	if run.EndUnknown {
		return errors.New("the log does not say when the run ended")
	}
	if err := run.CheckTimes(); err != nil {
		return err
	}
	return run.CheckAmounts()
}

// addConverted adds charges that are in some currency to a bill, in the site's.
func (p part) addConverted(bill *job.Bill, currency string, charges ...job.Charge) error {
	for _, charge := range charges {
		exchange, err := p.tariff.ExchangeRate(currency, p.run)
		if err != nil {
			return err
		}
		charge.Rate = tidy(charge.Rate * exchange)
		charge.Amount = float64(charge.Amount * exchange)
		bill.Cost += charge.Amount
		if charge.Quantity > 0 {
			bill.Charges.Add(charge)
		}
	}
	return nil
}

// tidy keeps a calculated rate from being shown as 0.07819999999999999.
func tidy(rate float64) float64 { return math.Round(rate*1e12) / 1e12 }
