package pricing

import (
	"errors"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Adopted is Price for a run from EDH's index. It keeps EDH's prices, since somebody may have paid them:
// no rate or factor applies, and a part pays by its share of the time.
func Adopted(run *job.Run, estimates job.Amounts, t *tariff.Tariff, within job.Span) job.Bill {
	bill, err := part{run, t, within}.adopted(estimates)
	bill.Unpriced = err
	bill.Adopted = estimates
	bill.Labels = t.LabelsOf(run)
	return bill
}

func (p part) adopted(estimates job.Amounts) (job.Bill, error) {
	usd, isPriced := estimates.Get("estimated_price_ondemand")
	if !isPriced {
		return job.Bill{}, errors.New("EDH's document has no price, and the run is not in the log")
	}
	if err := p.run.CheckTimes(); err != nil {
		return job.Bill{}, err
	}
	exchange, err := p.tariff.ExchangeRate(job.USD, p.run)
	if err != nil {
		return job.Bill{}, err
	}
	usd *= p.share()
	charge := job.Charge{Item: job.PricedByEDH, Quantity: usd, Rate: exchange, Amount: usd * exchange}
	return job.Bill{
		Source: job.FromEDH, Currency: p.tariff.Currency, Cost: charge.Amount, Charges: job.Charges{charge},
	}, nil
}

func (p part) share() float64 {
	switch whole := p.run.Span().Seconds(); {
	case whole > 0:
		return float64(p.span().Seconds()) / float64(whole)
	case p.within.Has(p.run.End):
		return 1
	}
	return 0
}
