package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/tariff/pricebook"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func (e *exam) checkLogs(ctx context.Context) {
	path := string(e.env.Config.Logs)
	if path == "" {
		e.warn("logs", "no accounting folder is known, so this host cannot produce", "on a controller, give --logs PATH or set PBS_CONF_FILE")
		return
	}
	listing, err := (&logfile.Folder{Path: path}).Scan()
	if err != nil {
		e.fail("logs", err.Error(), "")
		return
	}
	for _, file := range listing.Unreadable {
		e.fail("logs", file.Why.Error(), "")
	}
	zone, zoneErr := e.env.Config.Zone()
	if zoneErr != nil {
		e.fail("time zone", zoneErr.Error(), "")
	}
	if len(listing.Logs) == 0 {
		e.warn("logs", path+" holds no accounting log yet", "check the path; PBS writes a log with its first job")
		return
	}
	newest := listing.Logs[len(listing.Logs)-1].Copies[0]
	e.ok("logs", "%d in %s; the newest is %s", len(listing.Logs), path, newest.Name())
	if zoneErr == nil {
		e.checkZone(ctx, zone, newest.Path)
	}
}

// checkZone compares stamps with the epoch times in the same records.
func (e *exam) checkZone(ctx context.Context, zone *time.Location, file string) {
	var clock accounting.Clock
	votes := map[time.Duration]int{}
	err := logfile.Read(ctx, slog.Default(), []string{file}, nil, func(line *wire.Line) error {
		if record, err := accounting.Parse(accounting.Clean(string(line.Text))); err == nil && record.OwnTime() > 0 {
			votes[clock.Time(&record, zone).Sub(time.Unix(record.OwnTime(), 0)).Round(15*time.Minute)]++
		}
		return nil
	})
	var skew time.Duration
	for candidate, count := range votes {
		if count > votes[skew] {
			skew = candidate
		}
	}
	switch {
	case err != nil:
		e.fail("logs", err.Error(), "")
	case len(votes) == 0:
		e.skip("time zone", zone.String()+"; the newest log has no record to check it by")
	case skew != 0:
		e.fail("time zone", fmt.Sprintf("read in %s, the stamps are %s off the records' own times", zone, skew), "give the PBS server's zone with --timezone")
	default:
		e.ok("time zone", "%s agrees with the records' own times", zone)
	}
}

func (e *exam) checkPrices() {
	cfg := e.env.Config
	if cfg.Prices == "" && len(cfg.Costs.Rates) == 0 {
		e.warn("prices", "there is no price book and no rate, so runs are unpriced", "give --prices FILE, or set costs.rates")
	} else if cfg.Prices == "" {
		e.ok("prices", "%d site rates", len(cfg.Costs.Rates))
	} else if book, err := pricebook.Load(string(cfg.Prices), cfg.Costs.Region); err != nil {
		e.fail("prices", err.Error(), "")
	} else {
		e.ok("prices", "%d instance types and %d site rates", book.Len(), len(cfg.Costs.Rates))
	}
}
