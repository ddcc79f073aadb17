package pricing

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

var errNoType = errors.New("the job has no instance type, and no rate in costs.rates covers it")

// listPriceOf returns the price that a run's instance type had at its start, or why the run cannot be charged by it.
func listPriceOf(run *job.Run, book *tariff.Book) (price tariff.Price, err error) {
	name := run.Cloud.InstanceType
	switch {
	case name == "":
		return price, errNoType
	case book == nil:
		return price, errors.New("there is no price book; name one with --prices")
	case !book.Has(name):
		return price, fmt.Errorf("instance type %.80s is not in the price book", name)
	}
	price, ok := book.At(name, time.Unix(run.Start, 0))
	switch {
	case !ok:
		return price, fmt.Errorf("the run started before the first price of %.80s in the price book", name)
	case run.Cloud.Instances == 0:
		return price, errors.New("the log gives neither nodect nor exec_host")
	}
	return price, nil
}

// fleet is the instances of a run. Those that are up had booted for an earlier start, and refused it.
type fleet struct{ booting, up float64 }

// fleetOf is all of a run's instances.
func fleetOf(run *job.Run) fleet {
	all := run.Cloud.Instances
	if len(run.Booted) == 0 {
		return fleet{booting: all}
	}
	// A share and not a count, since nodect can be more than the number of hosts.
	up := all * float64(len(run.Booted)) / float64(len(run.Hosts))
	return fleet{booting: all - up, up: up}
}

// addInstances adds a run's instances, their storage, and what site rates charge besides.
func (p part) addInstances(bill *job.Bill, price tariff.Price, site *sitePrice) error {
	bill.Source = job.FromOnDemand
	if p.run.Cloud.Spot {
		bill.Source = job.FromSpot
	}
	instances := p.instanceCharge(price.OnDemand, site.instancesLeft(p.run))
	instances.Item = job.Item(price.InstanceType + " instance-hours")
	if err := p.addConverted(bill, cmp.Or(price.Currency, job.USD), instances); err != nil {
		return err
	}
	if err := p.addConverted(bill, job.USD, bill.Storage...); err != nil {
		return err
	}
	if site.coversSome || site.amount > 0 { // the other hosts, or consumables
		bill.Source += "+" + job.FromSiteRates
		site.addTo(bill)
	}
	return nil
}

// instanceCharge is for the run's time and the time that instances take to boot. It has no item yet.
func (p part) instanceCharge(hourly float64, instances fleet) job.Charge {
	hours := p.span().Hours()
	withBoot := hours + p.bootSeconds()/3600
	return job.Charge{
		Quantity: float64(withBoot*instances.booting) + float64(hours*instances.up),
		Rate:     hourly,
		Amount:   float64(withBoot*hourly*instances.booting) + float64(hours*hourly*instances.up),
	}
}

// addEstimates adds none if the price cannot be had in USD.
func (p part) addEstimates(bill *job.Bill, price tariff.Price) {
	perDollar := 1.0
	if currency := cmp.Or(price.Currency, job.USD); currency != job.USD {
		exchange, err := p.tariff.ExchangeRate(job.USD, p.run)
		if err != nil || currency != p.tariff.Currency {
			return
		}
		perDollar = exchange
	}
	bill.OnDemand = p.estimate(price.OnDemand/perDollar, bill.Storage)
	if price.Reserved > 0 {
		bill.Reserved = p.estimate(price.Reserved/perDollar, bill.Storage)
	}
}

func (p part) estimate(hourly float64, storage job.Charges) *job.Estimate {
	instances := p.instanceCharge(hourly, fleetOf(p.run)).Amount
	estimate := &job.Estimate{Instances: instances, Total: instances}
	for _, charge := range storage {
		estimate.Total += charge.Amount
	}
	return estimate
}
