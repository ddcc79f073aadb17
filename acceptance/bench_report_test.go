//go:build bench

package acceptance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// summingScript is how qhist reads a period: the end records of its files, through pbsparse.
const summingScript = `import collections, sys, pbsparse
hours = collections.Counter()
for name in sys.argv[1:]:
    for job in pbsparse.get_pbs_records(name, process=True, type_filter="E"):
        hours[job.user] += job.Resource_List["ncpus"] * (job.end - job.start).total_seconds() / 3600
print(sum(hours.values()))`

// BenchmarkReport takes a month from the middle of three years of daily logs.
func BenchmarkReport(b *testing.B) {
	if exec.Command("python3", "-c", "import pbsparse").Run() != nil {
		b.Skip("the peer is missing: pip install pbsparse")
	}
	s := newSite(b)
	years := s.simulate(simulate.Options{Seed: 1, Running: 72, Start: time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)})
	for record, _ := years.Next(); record.Time.Year() < 2026; record, _ = years.Next() {
		testenv.Must(b, years.folder.Add(record))
	}
	testenv.Must(b, years.folder.Flush())
	days, err := filepath.Glob(filepath.Join(s.logs, "202406*"))
	testenv.Must(b, err)
	month := b.TempDir()
	for _, day := range days {
		testenv.Must(b, os.Link(day, filepath.Join(month, filepath.Base(day))))
	}

	report := []string{"report", "--by", "user", "--from", "2024-06", "--to", "2024-07", "--format", "csv"}
	statement := []string{"statement", "--by", "user", "--month", "2024-06"}
	commands := map[string]func(){
		"report-alone":    func() { s.run(append(report, month)...) },
		"report":          func() { s.run(report...) },
		"statement-alone": func() { s.run(append(statement, month)...) },
		"statement":       func() { s.run(statement...) },
		"peer": func() {
			s.launch(exec.Command("python3", append([]string{"-c", summingScript}, days...)...)).expect(0)
		},
	}
	// The machine's speed changes from second to second, so the commands take turns, and the median counts.
	took := map[string][]float64{}
	for range 5 {
		for name, command := range commands {
			took[name] = append(took[name], seconds(command))
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(took[name]))[2] }
	for name := range commands {
		b.ReportMetric(median(name), name+"-s")
	}
	_, total, _ := strings.Cut(s.run(report...), "(total),")
	runs, _, _ := strings.Cut(total, ",")
	b.ReportMetric(number(b, runs), "runs")
	b.ReportMetric(median("report")/median("report-alone"), "report/alone")
	b.ReportMetric(median("statement")/median("statement-alone"), "statement/alone")
	b.ReportMetric(median("peer")/median("report-alone"), "alone-x-peer")
	b.ReportMetric(median("peer")/median("report"), "x-peer")
}
