package balances

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

func ofEachBudget(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("qstream_budget_"+name, help, []string{"field", "value", "from", "to"}, nil)
}

var (
	amountMetric   = ofEachBudget("amount", "A budget of the present period, in the currency of costs.")
	spentMetric    = ofEachBudget("spent", "What runs that have ended cost in the budget's period.")
	accruingMetric = ofEachBudget("accruing", "What running jobs have cost so far in the budget's period.")
	forecastMetric = ofEachBudget("forecast", "The total at the end of the budget's period, at the recent pace.")
	unpricedMetric = ofEachBudget("unpriced_runs", "Runs that a budget leaves out for want of a price.")
	doubtsMetric   = prometheus.NewDesc("qstream_budget_doubts", "Reasons why the balances may be wrong.", nil, nil)
)

// collector makes its series when it is scraped. Only the process that publishes has any, so sums do not double.
type collector struct {
	struck *atomic.Pointer[struck]
}

func (c collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{
		amountMetric, spentMetric, accruingMetric, forecastMetric, unpricedMetric, doubtsMetric,
	} {
		descriptions <- metric
	}
}

func (c collector) Collect(series chan<- prometheus.Metric) {
	latest := c.struck.Load()
	if latest == nil {
		return
	}
	series <- prometheus.MustNewConstMetric(doubtsMetric, prometheus.GaugeValue, float64(len(latest.doubts)))
	for _, b := range latest.balances {
		hasEnded := !b.To.IsZero() && !b.At.Before(b.To)
		if hasEnded || b.At.Before(b.From) { // or last month's alert would never end
			continue
		}
		labels := []string{b.Field, b.Value, bound(b.From), bound(b.To)}
		send := func(metric *prometheus.Desc, value float64) {
			series <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
		}
		send(amountMetric, b.Amount)
		send(spentMetric, b.Spent)
		send(accruingMetric, b.Accruing)
		send(unpricedMetric, float64(b.Unpriced))
		if b.Forecast != nil {
			send(forecastMetric, *b.Forecast)
		}
	}
}
