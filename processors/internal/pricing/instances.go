package pricing

import (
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

// instanceCharge is for the run's time and the time that instances take to boot.
func instanceCharge(run *job.Run, t *tariff.Tariff, hourly float64, instances fleet) []job.Charge {
	withBoot := run.Hours() + t.BootTime.Seconds()/3600
	amount := float64(withBoot*hourly*instances.booting) + float64(run.Hours()*hourly*instances.up)
	return []job.Charge{{Item: job.Instances, Amount: amount}}
}

func instanceSource(run *job.Run) job.PriceSource {
	if run.Cloud.Spot {
		return job.FromSpot
	}
	return job.FromOnDemand
}

func estimate(run *job.Run, t *tariff.Tariff, hourly float64, storage []job.Charge) *job.Estimate {
	instances := instanceCharge(run, t, hourly, fleetOf(run))
	return &job.Estimate{Instances: job.Sum(instances), Total: job.Sum(append(instances, storage...))}
}
