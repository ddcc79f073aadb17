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

// instanceCharge is for the run's time and the time that instances take to boot.
func instanceCharge(run *job.Run, t *tariff.Tariff, hourly, instances float64) []job.Charge {
	hours := run.Hours() + t.BootTime.Seconds()/3600
	return []job.Charge{{Item: job.Instances, Amount: float64(hours * hourly * instances)}}
}

func instanceSource(run *job.Run) job.PriceSource {
	if run.Cloud.Spot {
		return job.FromSpot
	}
	return job.FromOnDemand
}

func estimate(run *job.Run, t *tariff.Tariff, hourly float64, storage []job.Charge) *job.Estimate {
	instances := instanceCharge(run, t, hourly, run.Cloud.Instances)
	return &job.Estimate{Instances: job.Sum(instances), Total: job.Sum(append(instances, storage...))}
}
