package pricing_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
)

// changed is newTariff with other costs.
func changed(t *testing.T, site *tariff.Tariff, change func(*tariff.Costs)) *tariff.Tariff {
	costs := site.Costs
	change(&costs)
	made, err := tariff.New(costs, nodeclass.Nodes{})
	testenv.Must(t, err)
	made.Classes, made.Book = site.Classes, site.Book
	return made
}

func inEuros(costs *tariff.Costs) {
	costs.Currency = "EUR"
	costs.USDRates = []tariff.USDRate{{Rate: 0.9}}
}

func checkCharges(t *testing.T, bill job.Bill, want ...string) {
	t.Helper()
	var lines []string
	sum := 0.0
	for _, charge := range bill.Charges {
		lines = append(lines, fmt.Sprintf("%s: %.4f × %v", charge.Item, charge.Quantity, charge.Rate))
		near(t, string(charge.Item), charge.Amount, charge.Quantity*charge.Rate)
		sum += charge.Amount
	}
	testenv.Equal(t, "the charges", lines, want)
	near(t, "their sum", sum, bill.Cost)
}

func TestABillHasALineForEachItemAndRate(t *testing.T) {
	checkCharges(t, price(newRun(job.Cloud{}), newTariff(t, standardRate, gpuRate, licenceRate)),
		"core-hours: 24.0000 × 0.03", "memory GB-hours: 64.0000 × 0.002", "lic-hours: 6.0000 × 1.5",
		"node-hours: 2.0000 × 0.25", "gpu-hours: 4.0000 × 0.9")
}

func TestOnlyAWSsPricesAreConverted(t *testing.T) {
	run := newRun(job.Cloud{InstanceType: "a", RootGB: 360})
	site := changed(t, newTariff(t, licenceRate), inEuros)
	bill := price(run, site)
	checkCharges(t, bill,
		"a instance-hours: 4.1667 × 9", "root disk GB-months: 2.0833 × 0.072", "lic-hours: 6.0000 × 1.5")
	near(t, "EDH's estimate", bill.OnDemand.Total, 2*billed*10+720*billedMonths*0.08)

	site.Book = tariff.NewBook([]tariff.Price{{InstanceType: "a", OnDemand: 4.5, Currency: "EUR"}}, "")
	bill = price(newRun(job.Cloud{InstanceType: "a"}), site)
	checkCharges(t, bill, "a instance-hours: 4.1667 × 4.5", "lic-hours: 6.0000 × 1.5")
	near(t, "its estimate in USD", bill.OnDemand.Total, 2*billed*5)
}

func TestAPriceThatCannotBeConvertedLeavesTheRunUnpriced(t *testing.T) {
	run := newRun(job.Cloud{InstanceType: "a"})
	noRate := changed(t, newTariff(t), func(costs *tariff.Costs) { costs.Currency = "EUR" })
	testenv.Contains(t, fmt.Sprint(price(run, noRate).Unpriced), "costs.usd_rates")
	inDollars := newTariff(t)
	inDollars.Book = tariff.NewBook([]tariff.Price{{InstanceType: "a", OnDemand: 1, Currency: "EUR"}}, "")
	testenv.Contains(t, fmt.Sprint(price(run, inDollars).Unpriced), "is in EUR")
}

func TestBootingGoesToTheFirstPartAndTheOutcomeToTheLast(t *testing.T) {
	site := changed(t, newTariff(t), func(costs *tariff.Costs) {
		costs.BootTime = 30 * time.Minute
		costs.Factors = []tariff.Factor{{Outcome: "failed", Factor: 0.25}, {Queue: "low", Factor: 0.8}}
	})
	run := newRun(job.Cloud{InstanceType: "a"})
	run.Queue = "low"
	run.Outcome = job.Failed
	first := pricing.Price(run, site, job.Span{From: 0, To: start + hour})
	checkCharges(t, first, "a instance-hours: 3.0000 × 10", "factor for queue low: 30.0000 × -0.2")
	last := pricing.Price(run, site, job.Span{From: start + hour, To: start + 9*hour})
	checkCharges(t, last, "a instance-hours: 2.0000 × 10", "factor for queue low: 20.0000 × -0.2",
		"factor for outcome failed: 40.0000 × -0.75")
	near(t, "the parts", first.Cost+last.Cost, 5*10*0.8*0.25)
	near(t, "the whole", price(run, site).Cost, 5*10*0.8*0.25)
}

func TestAnAdoptedRunIsConvertedAndSplitButHasNoFactor(t *testing.T) {
	site := changed(t, newTariff(t), func(costs *tariff.Costs) {
		inEuros(costs)
		costs.Factors = []tariff.Factor{{Factor: 0}}
	})
	estimates := job.Amounts{{Name: "estimated_price_ondemand", Value: 8}}
	bill := pricing.Adopted(newRun(job.Cloud{}), estimates, site, job.Span{From: 0, To: start + hour/2})
	checkCharges(t, bill, "USD priced by EDH: 2.0000 × 0.9")
}
