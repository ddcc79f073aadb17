package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func (c *checker) checkLogs(ctx context.Context) {
	path := string(c.cfg.Logs)
	if path == "" {
		c.warn("logs", "no accounting folder is known, so this host cannot produce",
			"on a controller, give --logs PATH or set PBS_CONF_FILE")
		return
	}
	listing, err := (&logfile.Folder{Path: path}).List(ctx)
	if err != nil {
		c.fail("logs", err.Error(), "")
		return
	}
	for _, file := range listing.Unreadable {
		c.fail("logs", file.Why.Error(), "")
	}
	c.warnOfIgnored(listing.Ignored)
	zone, zoneErr := c.cfg.Zone()
	if zoneErr != nil {
		c.fail("time zone", zoneErr.Error(), "")
	}
	if len(listing.Logs) == 0 {
		if len(listing.Unreadable) == 0 {
			c.warn("logs", path+" holds no accounting log yet", "check the path; PBS writes a log with its first job")
		}
		return
	}
	newest := listing.Logs[len(listing.Logs)-1].Copies[0]
	c.ok("logs", "%d in %s; the newest is %s", len(listing.Logs), path, newest.Name())
	if zoneErr == nil {
		c.checkZone(ctx, zone, newest.Path)
	}
}

// warnOfIgnored names what the producer passes over, since a folder of old logs may be among it.
func (c *checker) warnOfIgnored(files []logfile.Finding) {
	const filesShown = 10
	if len(files) == 0 {
		return
	}
	var lines []string
	for _, file := range files[:min(len(files), filesShown)] {
		lines = append(lines, fmt.Sprintf("%q is not read: %v", file.Name, file.Why))
	}
	if len(files) > filesShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(files)-filesShown))
	}
	c.warn("logs", strings.Join(lines, "\n"),
		"keep logs in the accounting folder or in its folders of years and months, and move the rest away")
}

// checkZone compares stamps with the epoch times in the same records.
func (c *checker) checkZone(ctx context.Context, zone *time.Location, file string) {
	counts, err := countSkews(ctx, zone, file)
	if err != nil {
		c.fail("logs", err.Error(), "")
		return
	}
	var commonest time.Duration
	for skew, count := range counts {
		if count > counts[commonest] {
			commonest = skew
		}
	}
	switch {
	case len(counts) == 0:
		c.skip("time zone", zone.String()+"; the newest log has no record to check it by")
	case commonest != 0:
		c.fail("time zone", fmt.Sprintf("read in %s, the stamps are %s off the records' own times", zone, commonest),
			"give the PBS server's zone with --timezone")
	default:
		c.ok("time zone", "%s agrees with the records' own times", zone)
	}
}

// countSkews counts a log's records by how far their stamps are from their own times.
// Zones differ by quarters of an hour, so anything less is a record that was written late.
func countSkews(ctx context.Context, zone *time.Location, file string) (map[time.Duration]int, error) {
	var clock accounting.Clock
	counts := map[time.Duration]int{}
	_, err := logfile.Read(ctx, slog.Default(), []string{file}, nil, func(line *wire.Line) error {
		record, err := accounting.Parse(accounting.Clean(string(line.Text)))
		if err != nil || record.OwnTime() <= 0 {
			return nil // such a line says nothing of the zone
		}
		skew := clock.Time(&record, zone).Sub(time.Unix(record.OwnTime(), 0))
		counts[skew.Round(15*time.Minute)]++
		return nil
	})
	return counts, err
}
