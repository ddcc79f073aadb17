//go:build bench

package acceptance_test

import (
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// BenchmarkVerify times verify beside report on a million runs, and then what the stages' own checks cost there.
func BenchmarkVerify(b *testing.B) {
	const runs = 1_000_000
	s := newSite(b).onServices()
	began := time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC) // it takes two years, and verify would report a future log
	cluster := s.simulate(simulate.Options{Seed: 1, Start: began})
	cluster.write(0, runs)
	s.run("run", "--once")
	s.search("POST", "/"+s.alias()+"/_forcemerge?max_num_segments=20", "", nil) // or merges would take a core

	var report, verify float64
	for range 3 {
		report += seconds(func() { s.run("report", "--by", "user", s.logs) }) / 3
		verify += seconds(func() { s.run("verify") }) / 3
	}
	b.ReportMetric(report, "report-s")
	b.ReportMetric(verify, "verify-s")
	b.ReportMetric(verify/report, "verify/report")

	sink := s.start("sink", "opensearch")
	stages := map[string]*process{"sink": sink, "process": s.start("process"), "produce": s.start("produce")}
	review := seconds(func() {
		await(func() bool {
			time.Sleep(time.Second)
			return strings.Contains(s.run("doctor"), "the stages find no gap")
		})
	})
	b.ReportMetric(review, "review-s")
	b.ReportMetric(sink.cpuSoFar(), "review-cpu-s")

	// All that an idle stage takes is counted, so this is an upper bound.
	const window = 120
	time.Sleep(5 * time.Second)
	before := map[string]float64{}
	for name, stage := range stages {
		before[name] = stage.cpuSoFar()
	}
	time.Sleep(window * time.Second)
	for name, stage := range stages {
		b.ReportMetric((stage.cpuSoFar()-before[name])/window*100, name+"-%cpu")
	}
	testenv.Contains(b, s.run("doctor"), "the stages find no gap")
}
