//go:build bench

package acceptance_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// BenchmarkLookUp asks serve about a million runs of one year, with 100,000 jobs live in a second cluster.
func BenchmarkLookUp(b *testing.B) {
	const runs = 1_000_000
	s := newSite(b).onServices().set("kafka_partitions", "2")
	longAgo := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	history := s.simulate(simulate.Options{Seed: 1, Running: 100, Users: 500, Start: longAgo})
	history.write(0, runs)
	s.run("run", "--once")
	s.awaitCount(int(history.Runs()))
	busy := s.sibling()
	lately := time.Now().UTC().Add(-time.Hour)
	live := busy.simulate(simulate.Options{Seed: 1, Running: 20_000, Waiting: 80_000, Users: 500, Start: lately})
	live.write(140_000, 0)
	busy.run("run", "--once")
	for _, producer := range []*site{s, busy} {
		producer.start("produce")
	}
	s.start("process")

	server, page := s.serve("serve")
	c := newAPIClient(b, page)
	b.ReportMetric(seconds(func() {
		await(func() bool {
			time.Sleep(time.Second)
			_, status := c.fetch("/status")
			return strings.Count(status, "read to its end") == 2 && strings.Contains(status, "the tariff in force")
		})
	}), "loading-s")
	ask := func(target string) string {
		status, body := c.fetch(target)
		if status != http.StatusOK {
			b.Fatal(target, ": ", body)
		}
		return body
	}
	type list struct {
		Jobs  []struct{ ID string }
		Total int
	}
	dice := rand.New(rand.NewPCG(1, 1))
	for _, state := range []string{"queued", "running"} {
		var jobs list
		testenv.Must(b, json.Unmarshal([]byte(ask("/jobs?limit=1000&offset=10000&state="+state)), &jobs))
		b.ReportMetric(float64(jobs.Total), state)
		measure(b, state, 0, times(200), func(int) {
			ask("/jobs/" + url.PathEscape(jobs.Jobs[dice.IntN(len(jobs.Jobs))].ID))
		})
	}
	measure(b, "ended", 0, times(200), func(int) { ask(fmt.Sprint("/jobs/", 1001+dice.IntN(runs/2))) })
	measure(b, "month", 0, times(24), func(n int) {
		ask(fmt.Sprintf("/spend?by=user&from=2025-%02d&to=2025-%02d", 1+n%11, 2+n%11))
	})
	measure(b, "all-time", 0, times(5), func(int) { ask("/spend?by=end_month,project") })
	measure(b, "usage", 0, times(10), func(int) { ask("/usage") })
	measure(b, "user's-jobs", 0, times(10), func(int) { ask("/jobs?user=alice") })
	b.ReportMetric(server.peakMB(), "peak-MB")
	report := func() { s.run("report", "--by", "user", "--from", "2025-06", "--to", "2025-07", s.logs) }
	b.ReportMetric(1000*seconds(report), "report-month-ms")
}
