// Package pricing makes a bill of a run and a tariff.
//
// Costs are compared with EDH's, and between machines, to the last digit. So sums keep EDH's order,
// and a product is wrapped in float64(), which forbids the fused multiply-add of ARM processors.
package pricing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Price returns a run's bill. A run that cannot be priced is never free: its bill has the reason.
func Price(run *job.Run, t *tariff.Tariff) job.Bill {
	bill, err := price(run, t)
	if err != nil {
		return job.Bill{Unpriced: err}
	}
	if isPlausible := bill.Cost() < job.LargestCost; !isPlausible { // NaN is not
		return job.Bill{Unpriced: errors.New("the job's amounts are too large to be true")}
	}
	return bill
}

// price lists every charge. A host is paid for by a site rate if one covers it, and otherwise as an instance.
func price(run *job.Run, t *tariff.Tariff) (bill job.Bill, err error) {
	if run.EndUnknown {
		return bill, errors.New("the log does not say when the run ended")
	}
	if err := run.CheckTimes(); err != nil {
		return bill, err
	}
	if err := run.CheckAmounts(); err != nil {
		return bill, err
	}
	storage, err := storageCharges(run, t)
	if err != nil {
		return bill, err
	}
	site, err := priceBySiteRates(run, t)
	if err != nil {
		return bill, err
	}
	listPrice, listErr := listPriceOf(run, t.Book)

	var hardware, extras []job.Charge
	switch {
	case site.coversAll():
		bill.Source = job.FromSiteRates
		hardware = site.charge()
	case listErr != nil && site.coversSome:
		return bill, fmt.Errorf("no rate in costs.rates covers node %.80s", site.uncovered[0])
	case listErr != nil:
		return bill, listErr
	default:
		bill.Source = instanceSource(run)
		hardware = instanceCharge(run, t, listPrice.OnDemand, site.instancesLeft(run))
		if site.coversSome || site.amount > 0 { // the other hosts, or consumables
			bill.Source += "+" + job.FromSiteRates
			extras = site.charge()
		}
	}
	bill.Charges = slices.Concat(hardware, storage, extras)

	if listErr == nil {
		bill.OnDemand = estimate(run, t, listPrice.OnDemand, storage)
		if listPrice.Reserved > 0 {
			bill.Reserved = estimate(run, t, listPrice.Reserved, storage)
		}
	}
	return bill, nil
}
