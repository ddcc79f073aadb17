package simulate

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// The digests were recorded with the simulation of commit 50742f0. Published figures are measured on these logs,
// and a failed fault trial is repeated by its seed, so even the order of two random draws must not change.

func digestOf(write func(io.Writer)) string {
	digest := sha256.New()
	write(digest)
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

func TestASeedGivesTheLogThatItAlwaysGave(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]Options{
		"2ae9212c796233a8": {Seed: 1, Records: 10_000},
		"3d254d8fffeabe88": {
			Seed: 2, Runs: 2000, Drain: true,
			Users: 40, Running: 8, Waiting: 10, RunTime: 9 * time.Hour,
		},
		"5ac51a1c1239a851": {Seed: 7, Records: 20_000, Waiting: 60, OfficeHours: true},
	} {
		got := digestOf(func(w io.Writer) { testenv.Must(t, WriteLog(w, options)) })
		testenv.Equal(t, "the log's digest", got, want)
	}
}

func TestASeedGivesTheSameLogWhenHurriedAndAltered(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	c := New(Options{Seed: 3, Start: start, OfficeHours: true})
	var log strings.Builder
	followTo := func(limit time.Time) {
		for record := range recordsBy(c, limit) {
			log.Write(record.Line)
			if fields := strings.Split(string(record.Line), ";"); fields[1] == "Q" {
				altered, _ := c.Alter(fields[2], len(fields[3])%7)
				log.Write(altered.Line)
			}
		}
	}
	followTo(start.Add(5 * time.Hour))
	c.Hurry(60)
	followTo(start.Add(5*time.Hour + 10*time.Minute))
	got := digestOf(func(w io.Writer) { _, _ = io.WriteString(w, log.String()) }) // a hash cannot fail
	testenv.Equal(t, "the log's digest", got, "68ddd2c982322387")
}
