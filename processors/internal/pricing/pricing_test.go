package pricing_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
)

const (
	start = 1788220800
	hour  = 3600
	// billed is a two hours' run with the five minutes of booting, in hours and as a part of 30 days.
	billed       = 2 + 5.0/60
	billedMonths = billed / (30 * 24)
)

// The rates and hosts of the worked example in docs/costs.md.
var (
	standardRate = tariff.Rate{Class: "standard", CoreHour: 0.03, MemoryGBHour: 0.002}
	gpuRate      = tariff.Rate{Class: "gpu", CoreHour: 0.03, GPUHour: 0.90, NodeHour: 0.25}
	licenceRate  = tariff.Rate{ResourceHour: map[string]float64{"lic": 1.50}}

	standardHost = job.Host{Name: "n001", Weight: 8, TotalWeight: 12,
		Placed: job.Amounts{{Name: "ncpus", Value: 8}, {Name: "mem", Value: 32 << 30}}}
	gpuHost = job.Host{Name: "gpu1", Weight: 4, TotalWeight: 12,
		Placed: job.Amounts{{Name: "ncpus", Value: 4}, {Name: "ngpus", Value: 2}}}
)

const standardHourly, gpuHourly, licencesHourly = 0.304, 2.170, 4.500

// newTariff has the manual's default costs. At the run's start, type a costs 10 an hour, and 6 reserved.
func newTariff(t *testing.T, rates ...tariff.Rate) *tariff.Tariff {
	storage := tariff.Storage{
		GBMonth: 0.08, ProvisionedGBMonth: 0.125, IOPSMonth: 0.065, LustreGBHour: 0.000194, LustreDefaultGB: 1200,
	}
	costs := tariff.Costs{BootTime: 5 * time.Minute, ChargeSuspended: true, Storage: storage, Rates: rates}
	made, err := tariff.New(costs, nodeclass.Nodes{Classes: []nodeclass.Class{
		{Name: "standard", Hosts: []string{"n*"}}, {Name: "gpu", Hosts: []string{"gpu*"}},
	}})
	testenv.Must(t, err)
	made.Book = tariff.NewBook([]tariff.Price{
		{InstanceType: "a", OnDemand: 10, Reserved: 6},
		{InstanceType: "a", OnDemand: 99, From: time.Unix(start+1, 0)},
		{InstanceType: "unreserved", OnDemand: 10},
		{InstanceType: "late", OnDemand: 10, From: time.Unix(start+1, 0)},
	}, "")
	return made
}

// newRun takes two hours, on both hosts and with three licences. Its instances, if it names a type, are two.
func newRun(cloud job.Cloud) *job.Run {
	run := &job.Run{Start: start, End: start + 2*hour}
	run.Cloud = cloud
	run.Cloud.Instances = 2
	held := job.Allocation{Hosts: []job.Host{standardHost, gpuHost}, Shared: job.Amounts{{Name: "lic", Value: 3}}}
	run.Phases = []job.Phase{{Span: run.Span(), Allocation: held}}
	return run
}

func price(run *job.Run, site *tariff.Tariff) job.Bill { return pricing.Price(run, site, job.Always) }

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if isNear := math.Abs(got-want) < 1e-9; !isNear {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTheWorkedExampleWithAndWithoutItsSuspension(t *testing.T) {
	site := newTariff(t, standardRate, gpuRate, licenceRate)
	run := newRun(job.Cloud{})
	run.Suspensions = []job.Span{{From: start + hour/2, To: start + hour}}
	charged := price(run, site)
	near(t, "charged", charged.Cost, 13.948)
	site.ChargeSuspended = false
	free := price(run, site)
	near(t, "free", free.Cost, 10.461)
}

func TestEachPhaseIsPaidForAtItsSize(t *testing.T) {
	run := newRun(job.Cloud{})
	run.Phases[0].To = start + hour/2
	rest := job.Span{From: start + hour/2, To: run.End}
	run.Phases = append(run.Phases, job.Phase{Span: rest, Allocation: job.Allocation{Hosts: []job.Host{gpuHost}}})

	bill := price(run, newTariff(t, standardRate, gpuRate))
	near(t, "by rates", bill.Cost, 0.5*standardHourly+2*gpuHourly)
	run.Cloud.InstanceType = "a"
	bill = price(run, newTariff(t, standardRate))
	near(t, "a host without a rate is one instance", bill.Cost, 0.5*standardHourly+10*billed)
}

func TestAHostIsPaidForByItsRateOrElseAsAnInstance(t *testing.T) {
	const root = 2 * 40 * 0.08 * billedMonths
	for _, c := range []struct {
		rates  []tariff.Rate
		spot   bool
		source job.PriceSource
		cost   float64
	}{
		{nil, false, "on_demand", 2 * 10 * billed},
		{nil, true, "on_demand_upper_bound", 2 * 10 * billed},
		{[]tariff.Rate{{Queue: "other", CoreHour: 1}}, false, "on_demand", 2 * 10 * billed},
		{[]tariff.Rate{standardRate, gpuRate}, true, "site_rate", 2 * (standardHourly + gpuHourly)},
		{[]tariff.Rate{{Given: []string{"core_hour"}}}, false, "site_rate", 0},
		{[]tariff.Rate{gpuRate}, false, "on_demand+site_rate", 10*billed + 2*gpuHourly},
		{[]tariff.Rate{gpuRate}, true, "on_demand_upper_bound+site_rate", 10*billed + 2*gpuHourly},
		{[]tariff.Rate{licenceRate}, false, "on_demand+site_rate", 2*10*billed + 2*licencesHourly},
	} {
		bill := price(newRun(job.Cloud{InstanceType: "a", Spot: c.spot, RootGB: 40}), newTariff(t, c.rates...))
		testenv.Must(t, bill.Unpriced)
		testenv.Equal(t, "the source", bill.Source, c.source)
		near(t, string(c.source), bill.Cost, c.cost+root)

		// EDH's estimates are of instances, whatever is charged.
		near(t, "instances on demand", bill.OnDemand.Instances, 2*10*billed)
		near(t, "all on demand", bill.OnDemand.Total, 2*10*billed+root)
		near(t, "all reserved", bill.Reserved.Total, 2*6*billed+root)
	}
}

func TestThereIsNoEstimateWithoutItsPrice(t *testing.T) {
	site := newTariff(t, standardRate, gpuRate)
	testenv.Equal(t, "reserved", price(newRun(job.Cloud{InstanceType: "unreserved"}), site).Reserved, nil)
	testenv.Equal(t, "on demand", price(newRun(job.Cloud{InstanceType: "unknown"}), site).OnDemand, nil)
}

func TestDisksAreForEachInstanceAndLustreForAll(t *testing.T) {
	for cloud, want := range map[job.Cloud]map[job.Item]float64{
		{RootGB: 40, ScratchGB: 100}: {
			job.RootDisk: 40 * 0.08 * billedMonths * 2, job.ScratchDisk: 100 * 0.08 * billedMonths * 2,
		},
		{ScratchGB: 100, ScratchIOPS: 3000}: {
			job.ScratchDisk: 100 * 0.125 * billedMonths * 2, job.ScratchIOPS: 3000 * 0.065 * billedMonths * 2,
		},
		{CreatesLustre: true}:                 {job.Lustre: 1200 * 0.000194 * billed},
		{CreatesLustre: true, LustreGB: 2400}: {job.Lustre: 2400 * 0.000194 * billed},
		{LustreGB: 2400}:                      {},
	} {
		cloud.InstanceType = "a"
		bill := price(newRun(cloud), newTariff(t))
		for _, item := range []job.Item{job.RootDisk, job.ScratchDisk, job.ScratchIOPS, job.Lustre} {
			near(t, string(item), bill.Charges.For(item), want[item])
		}
	}
}

func TestARunThatCannotBePricedHasOnlyTheReason(t *testing.T) {
	badSize := errors.New("a size")
	for reason, spoil := range map[string]func(*job.Run, *tariff.Tariff){
		"does not say when the run ended": func(r *job.Run, _ *tariff.Tariff) { r.EndUnknown = true },
		"no start time":                   func(r *job.Run, _ *tariff.Tariff) { r.Start = 0 },
		"a size":                          func(r *job.Run, _ *tariff.Tariff) { r.Cloud.Unreadable = badSize },
		"has no instance type":            func(r *job.Run, _ *tariff.Tariff) { r.Cloud.InstanceType = "" },
		"type b is not in the price book": func(r *job.Run, _ *tariff.Tariff) { r.Cloud.InstanceType = "b" },
		"before the first price of late":  func(r *job.Run, _ *tariff.Tariff) { r.Cloud.InstanceType = "late" },
		"neither nodect nor exec_host":    func(r *job.Run, _ *tariff.Tariff) { r.Cloud.Instances = 0 },
		"too large":                       func(r *job.Run, _ *tariff.Tariff) { r.Cloud.RootGB = 1e20 },
		"too large to be true":            func(_ *job.Run, s *tariff.Tariff) { s.Storage.GBMonth = math.NaN() },
		"there is no price book":          func(_ *job.Run, s *tariff.Tariff) { s.Book = nil },
		"no rate in costs.rates covers node gpu1": func(_ *job.Run, s *tariff.Tariff) {
			s.Book = nil
			s.Rates = []tariff.Rate{standardRate}
		},
	} {
		run := newRun(job.Cloud{InstanceType: "a", RootGB: 40})
		site := newTariff(t)
		spoil(run, site)
		bill := price(run, site)
		testenv.Contains(t, fmt.Sprint(bill.Unpriced), reason)
		testenv.Equal(t, reason, bill, job.Bill{Unpriced: bill.Unpriced})
	}
}

func TestAnInstanceThatIsUpPaysForNoBoot(t *testing.T) {
	run := newRun(job.Cloud{InstanceType: "a", RootGB: 40, CreatesLustre: true})
	run.Hosts = []string{"n001", "gpu1"}
	run.Booted = []string{"n001"}
	bill := price(run, newTariff(t))
	near(t, "instances", bill.Charges.For("a instance-hours"), 10*(2+billed))
	near(t, "disks", bill.Charges.For(job.RootDisk), 40*0.08*(2+billed)/(30*24))
	near(t, "Lustre", bill.Charges.For(job.Lustre), 1200*0.000194*2)

	bill = price(run, newTariff(t, gpuRate))
	near(t, "the only instance is up", bill.Charges.For("a instance-hours"), 10*2)
	bill = price(run, newTariff(t, standardRate))
	near(t, "the only instance boots", bill.Charges.For("a instance-hours"), 10*billed)
}

func TestAmountsInDoubtMatterOnlyToRatesThatGoByThem(t *testing.T) {
	for knowledge, reason := range map[job.Knowledge]string{
		job.AtLeast: "set costs.exclusive to requested", job.Unknown: "neither what the job held",
	} {
		run := newRun(job.Cloud{InstanceType: "a"})
		run.Phases[0].Knowledge = knowledge
		testenv.Contains(t, fmt.Sprint(price(run, newTariff(t, gpuRate)).Unpriced), reason)
		bill := price(run, newTariff(t, licenceRate))
		near(t, "instances and licences", bill.Cost, 2*10*billed+2*licencesHourly)
	}
}
