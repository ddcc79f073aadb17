package tariff_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func withRates(t *testing.T, rates ...tariff.Rate) *tariff.Tariff {
	made, err := tariff.New(tariff.Costs{Rates: rates}, nodeclass.Nodes{})
	testenv.Must(t, err)
	return made
}

func TestTheMostSpecificRateThatFitsPricesTheHardware(t *testing.T) {
	rates := []tariff.Rate{
		{CoreHour: 1, NamesHardware: true},
		{Queue: "low", CoreHour: 2, NamesHardware: true},
		{Class: "gpu", CoreHour: 3, NamesHardware: true},
		{Class: "big", CoreHour: 4, NamesHardware: true},
		{Class: "gpu", Queue: "low", CoreHour: 5, NamesHardware: true},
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
		testenv.Equal(t, fmt.Sprint(c.queue, c.classes), site.HardwareRate(c.queue, c.classes).CoreHour, c.want)
	}
	testenv.Equal(t, "the caller's first rate", rates[0].CoreHour, 1)
	testenv.Equal(t, "with none that fits", withRates(t, rates[1:]...).HardwareRate("workq", nil), nil)
}

func TestEachConsumableHasTheMostSpecificRateThatNamesIt(t *testing.T) {
	site := withRates(t,
		tariff.Rate{ResourceHour: map[string]float64{"lic": 2, "abaqus": 3}},
		tariff.Rate{Queue: "free", ResourceHour: map[string]float64{"lic": 0}},
	)
	testenv.Equal(t, "consumables", site.Consumables, []string{"abaqus", "lic"})
	testenv.Equal(t, "in general", site.ResourceRate("lic", "workq", nil), 2)
	testenv.Equal(t, "where it is free", site.ResourceRate("lic", "free", nil), 0)
	testenv.Equal(t, "another there", site.ResourceRate("abaqus", "free", nil), 3)
	testenv.Equal(t, "with no rate", site.ResourceRate("other", "workq", nil), 0)
}

func TestABadHostPatternIsAnError(t *testing.T) {
	nodes := nodeclass.Nodes{Classes: []nodeclass.Class{{Name: "gpu", Hosts: []string{"n[1-"}}}}
	if _, err := tariff.New(tariff.Costs{}, nodes); err == nil {
		t.Error("the pattern was accepted")
	}
}

func TestANewBookLeavesTheOldTariffAsItWas(t *testing.T) {
	old := withRates(t)
	book := tariff.NewBook(nil, "")
	if old.WithBook(book).Book != book || old.Book != nil {
		t.Error("the book is not in the copy alone")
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
