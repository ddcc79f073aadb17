package tariff_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func withRates(t *testing.T, rates ...tariff.Rate) *tariff.Tariff {
	made, err := tariff.New(tariff.Costs{Rates: rates}, nodeclass.Nodes{})
	testenv.Must(t, err)
	return made
}

func inQueue(queue string) *job.Run { return &job.Run{Description: job.Description{Queue: queue}} }

func TestTheMostSpecificRateThatFitsPricesTheHardware(t *testing.T) {
	rates := []tariff.Rate{
		{CoreHour: 1},
		{Queue: "low", CoreHour: 2},
		{Class: "gpu", CoreHour: 3},
		{Class: "big", CoreHour: 4},
		{Class: "gpu", Queue: "low", CoreHour: 5},
		{Class: "big", Queue: "low", ResourceHour: map[string]float64{"lic": 6}},
	}
	site := withRates(t, rates...)
	for _, c := range []struct {
		queue   string
		classes []string
		want    float64
	}{
		{"workq", nil, 1},
		{"low", []string{"other"}, 2},
		{"workq", []string{"big", "gpu"}, 3}, // of equals, the first in the configuration
		{"low", []string{"big"}, 4},
		{"low", []string{"big", "gpu"}, 5},
	} {
		rate := site.HardwareRate(inQueue(c.queue), c.classes)
		testenv.Equal(t, fmt.Sprint(c.queue, c.classes), rate.CoreHour, c.want)
	}
	testenv.Equal(t, "the caller's first rate", rates[0].CoreHour, 1)
	testenv.Equal(t, "with none that fits", withRates(t, rates[1:]...).HardwareRate(inQueue("workq"), nil), nil)
}

func TestEachConsumableHasTheMostSpecificRateThatNamesIt(t *testing.T) {
	site := withRates(t,
		tariff.Rate{ResourceHour: map[string]float64{"lic": 2, "abaqus": 3}},
		tariff.Rate{Queue: "free", ResourceHour: map[string]float64{"lic": 0}},
	)
	testenv.Equal(t, "consumables", site.Consumables, []string{"abaqus", "lic"})
	testenv.Equal(t, "in general", site.ResourceRate("lic", inQueue("workq"), nil).ResourceHour["lic"], 2)
	testenv.Equal(t, "where it is free", site.ResourceRate("lic", inQueue("free"), nil).ResourceHour["lic"], 0)
	testenv.Equal(t, "another there", site.ResourceRate("abaqus", inQueue("free"), nil).ResourceHour["abaqus"], 3)
	testenv.Equal(t, "with no rate", site.ResourceRate("other", inQueue("workq"), nil), nil)
}

func TestABadHostPatternIsAnError(t *testing.T) {
	nodes := nodeclass.Nodes{Classes: []nodeclass.Class{{Name: "gpu", Hosts: []string{"n[1-"}}}}
	if _, err := tariff.New(tariff.Costs{}, nodes); err == nil {
		t.Error("the pattern was accepted")
	}
}

func TestTheBookGivesTheRegionsPriceInForceOrElseTheGeneralOne(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 9, n, 0, 0, 0, 0, time.UTC) }
	book := tariff.NewBook([]tariff.Price{
		{InstanceType: "a", OnDemand: 1},
		{InstanceType: "a", OnDemand: 2, From: day(5)},
		{InstanceType: "a", OnDemand: 3, From: day(10), Region: "here"},
		{InstanceType: "a", OnDemand: 4, From: day(15)},
		{InstanceType: "a", OnDemand: 5, Region: "there"},
		{InstanceType: "late", OnDemand: 6, From: day(20)},
		{InstanceType: "far", OnDemand: 7, Region: "there"},
	}, "here")
	for n, want := range map[int]float64{4: 1, 5: 2, 10: 3, 16: 3} {
		price, _ := book.At("A", day(n))
		testenv.Equal(t, fmt.Sprint("day ", n), price.OnDemand, want)
	}
	_, found := book.At("late", day(19))
	testenv.Equal(t, "a price before the first", found, false)
	testenv.Equal(t, "has LATE and far", []bool{book.Has("LATE"), book.Has("far")}, []bool{true, false})
	testenv.Equal(t, "types", book.Len(), 2)
}

func date(t *testing.T, text string) tariff.Date {
	parsed, err := tariff.ParseDate(text)
	testenv.Must(t, err)
	return parsed
}

func TestARateBeginsAtMidnightOnTheServersClock(t *testing.T) {
	site := withRates(t,
		tariff.Rate{CoreHour: 3, From: date(t, "2027-01-01T00:00:00Z")},
		tariff.Rate{CoreHour: 1},
		tariff.Rate{CoreHour: 2, From: date(t, "2026-12-01")},
		tariff.Rate{ResourceHour: map[string]float64{"lic": 9}, From: date(t, "2026-12-15")},
	)
	zone := time.FixedZone("west", -5*3600)
	for start, want := range map[string]float64{
		"2026-11-30 23:59:59": 1, "2026-12-01 00:00:00": 2, "2026-12-31 18:59:59": 2, "2026-12-31 19:00:00": 3,
	} {
		started, err := time.ParseInLocation(time.DateTime, start, zone)
		testenv.Must(t, err)
		run := &job.Run{Start: started.Unix(), End: started.Unix() + 1e7, Zone: zone}
		testenv.Equal(t, start, site.HardwareRate(run, nil).CoreHour, want)
	}
}

func TestAClustersRateIsItsAloneAndBreaksATie(t *testing.T) {
	site := withRates(t,
		tariff.Rate{Class: "gpu", CoreHour: 1},
		tariff.Rate{Cluster: "a", CoreHour: 2},
		tariff.Rate{Cluster: "b", Class: "gpu", CoreHour: 3},
	)
	in := func(cluster string) *job.Run { return &job.Run{Source: job.Source{Cluster: cluster}} }
	testenv.Equal(t, "its catch-all", site.HardwareRate(in("a"), nil).CoreHour, 2)
	testenv.Equal(t, "another cluster", site.HardwareRate(in("b"), nil), nil)
	testenv.Equal(t, "a class", site.HardwareRate(in("a"), []string{"gpu"}).CoreHour, 1)
	testenv.Equal(t, "its own for the class", site.HardwareRate(in("b"), []string{"gpu"}).CoreHour, 3)
}

func TestAllFactorsThatMatchApplyButOnlyTheNewestOfAKind(t *testing.T) {
	site, err := tariff.New(tariff.Costs{Factors: []tariff.Factor{
		{Outcome: "lost", Factor: 0},
		{Queue: "low", Factor: 0.5},
		{Queue: "low", Factor: 0.6, From: date(t, "2026-01-01")},
		{Queue: "low", Factor: 0.7, From: date(t, "2027-01-01")},
		{Queue: "high", Factor: 2},
		{Labels: map[string]string{"department": "art"}, Factor: 0.9},
		{Labels: map[string]string{"department": "art"}, Project: "other", Factor: 0.1},
	}}, nodeclass.Nodes{})
	testenv.Must(t, err)
	run := inQueue("low")
	run.Start = 1788220800 // in 2026
	run.Outcome = job.Lost
	var applied []float64
	for _, factor := range site.FactorsOf(run, job.Attrs{{Key: "department", Value: "art"}}) {
		applied = append(applied, factor.Factor)
	}
	testenv.Equal(t, "factors", applied, []float64{0.9, 0.6, 0})
}

func TestOnlyTheRateForAllRunsHidesAnInstancesPrice(t *testing.T) {
	run := inQueue("q")
	run.Cloud.InstanceType = "a"
	run.Phases = []job.Phase{{Allocation: job.Allocation{Hosts: []job.Host{{Name: "n1"}}}}}
	for queue, want := range map[string]bool{"": true, "q": false, "other": false} {
		site, err := tariff.New(tariff.Costs{Rates: []tariff.Rate{{Queue: queue, CoreHour: 1}}}, nodeclass.Nodes{})
		testenv.Must(t, err)
		site.Book = tariff.NewBook([]tariff.Price{{InstanceType: "a", OnDemand: 1}}, "")
		testenv.Equal(t, "with a rate for the queue "+queue, site.HidesInstancePrice(run), want)
	}
}
