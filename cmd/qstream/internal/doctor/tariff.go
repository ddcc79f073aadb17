package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/pricebook"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/processors"
)

// recentDays of the logs are priced. Older ones are read only for a name that these lack.
const recentDays = 31

func (c *checker) checkTariff(ctx context.Context) {
	loaded, err := tarifffiles.Load(c.cfg.Tariff())
	if err != nil {
		c.fail("prices", err.Error(), "")
		return
	}
	c.checkPrices(loaded)
	c.checkCurrencies(loaded)
	for _, label := range loaded.Labels {
		c.ok("labels", "%s has a %s for %d", label.File, label.Name, label.Keys())
	}
	if len(loaded.Rates)+len(loaded.Factors)+len(loaded.Labels) > 0 {
		c.checkAgainstRuns(ctx, loaded)
	}
}

func (c *checker) checkPrices(loaded *tariff.Tariff) {
	rates := len(loaded.Rates)
	switch {
	case loaded.Book == nil && rates == 0:
		c.warn("prices", "there is no price book and no rate, so runs are unpriced",
			"give --prices FILE, or set costs.rates")
	case loaded.Book == nil:
		c.ok("prices", "%d site rates", rates)
	default:
		c.ok("prices", "%d instance types and %d site rates", loaded.Book.Len(), rates)
		// Only the site can tell a column of its own from one that it has misnamed.
		if ignored, err := pricebook.IgnoredColumns(string(c.cfg.Prices)); err == nil && len(ignored) > 0 {
			c.skip("prices", fmt.Sprintf("these columns are not read: %.40q", ignored))
		}
	}
}

func (c *checker) checkCurrencies(loaded *tariff.Tariff) {
	if loaded.Book == nil {
		return
	}
	startsNow := &job.Run{Start: time.Now().Unix()}
	for _, currency := range loaded.Book.Currencies() {
		if _, err := loaded.ExchangeRate(currency, startsNow); err != nil {
			c.fail("prices", "runs on instances are unpriced: "+err.Error(), "see costs.currency and costs.usd_rates")
		}
	}
}

// checkAgainstRuns finds the rules that cannot apply, and whom the labels' sheets lack.
func (c *checker) checkAgainstRuns(ctx context.Context, loaded *tariff.Tariff) {
	recent, err := c.priceRecentRuns(ctx, loaded)
	if err != nil || recent.Total.Jobs == 0 {
		c.skip("rates", "this host has no runs to hold them against; qstream report does that too")
		return
	}
	findings := recent.Findings()
	for _, finding := range findings {
		if finding.IsMistake {
			c.fail("rates", table.Printable(finding.Text), "correct it, and replay the runs that are indexed")
		} else {
			c.warn("rates", table.Printable(finding.Text), "")
		}
	}
	if len(findings) == 0 && len(loaded.Rates)+len(loaded.Factors) > 0 {
		c.ok("rates", "each rate and factor fits some run")
	}
	if unpriced := recent.Total.Unpriced; unpriced > 0 {
		finding := fmt.Sprintf("%d of the latest %d runs are unpriced", unpriced, recent.Total.Jobs)
		c.warn("rates", finding, "qstream report --by unpriced_reason says why")
	}
	if unlisted := recent.Unlisted(); len(unlisted) > 0 {
		c.warn("labels", strings.Join(table.PrintableCells(unlisted...), "\n"), "add them to the sheet")
	}
}

// priceRecentRuns fails for reasons that the check of the logs has given already.
func (c *checker) priceRecentRuns(ctx context.Context, loaded *tariff.Tariff) (*report.Report, error) {
	zone, err := c.cfg.Zone()
	if err != nil {
		return nil, err
	}
	listing, err := (&logfile.Folder{Path: string(c.cfg.Logs)}).List(ctx)
	if err != nil {
		return nil, err
	}
	options := report.Options{By: []string{"cluster"}, Zone: zone}
	if len(listing.Logs) > 0 {
		options.From = listing.Logs[len(listing.Logs)-1].ID.Began(zone).AddDate(0, 0, -recentDays)
	}
	recent := report.New(options)
	files := processors.Files{Paths: []string{string(c.cfg.Logs)}, Source: c.cfg.Source(), Zone: zone}
	return recent, recent.Read(ctx, report.Input{History: report.Files{files}, Tariff: loaded, Log: quiet})
}
