//go:build bench

package acceptance_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const manyBudgets = 10_000

// writeLogOfProjects writes a log that ends about now with 100,000 running jobs, spread over the projects.
// Each project has a user of its own.
func (s *site) writeLogOfProjects() (records int64) {
	s.set("prices", s.file("prices.csv", simulate.Prices))
	options := simulate.Options{Seed: 1, Running: 103_000, Waiting: 2000} // some are suspended
	options.Start = time.Now().UTC().Add(-time.Hour)
	cluster := simulate.New(options)
	folder := simulate.Folder{Path: s.logs}
	jobAndOwner := regexp.MustCompile(`^[^;]*;.;\d*(\d{4})[^;]*;(user=.*? project=\S+)`)
	for record, ok := cluster.NextBy(time.Now()); ok; record, ok = cluster.NextBy(time.Now()) {
		if match := jobAndOwner.FindSubmatch(record.Line); match != nil {
			owner := fmt.Appendf(nil, "user=u%s group=users project=p%[1]s", match[1])
			record.Line = bytes.Replace(record.Line, match[2], owner, 1)
		}
		testenv.Must(s.t, folder.Add(record))
	}
	testenv.Must(s.t, folder.Flush())
	running := 0
	for _, usage := range cluster.Usage() {
		running += usage.Running
	}
	s.t.(*testing.B).ReportMetric(float64(running), "running")
	return cluster.Records()
}

// BenchmarkBudgets runs a processor on the same lines without budgets and with them, by turns. Each reads the
// log, and then follows the present for half a minute, in which all balances change each second.
func BenchmarkBudgets(b *testing.B) {
	logs := newSite(b)
	records := logs.writeLogOfProjects()
	b.ReportMetric(float64(records), "lines")
	sheet := "project,amount,from,to\n"
	for project := range manyBudgets {
		sheet += fmt.Sprintf("p%04d,%d,2026-01,2999-01\n", project, []int{1, 1e9}[min(project%10, 1)])
	}
	budgeted := logs.with("budgets_file", logs.file("budgets.csv", sheet), "priority_over_budget", "last")

	var cpu, memory [2][]float64
	for round := range 3 {
		for i, variant := range []*site{logs, budgeted} {
			s := variant.with().onKafka()
			s.run("topology")
			admin := kadm.NewClient(s.kafka())
			producer := s.start("produce")
			await(func() bool { return s.ends(admin, "raw") == records })
			processor := s.start("process")
			await(func() bool { return s.committed(admin, "process") == records })
			time.Sleep(30 * time.Second)
			cpu[i] = append(cpu[i], processor.cpuSoFar())
			memory[i] = append(memory[i], processor.peakMB())
			b.Logf("%.1f CPU s, %.0f MB", cpu[i][round], memory[i][round])
			if round == 2 && variant == budgeted {
				s.measureWithBudgets(b, processor)
			}
			processor.kill()
			producer.kill()
		}
	}
	for name, figures := range map[string][2][]float64{"cpu-s": cpu, "MB": memory} {
		without := slices.Sorted(slices.Values(figures[0]))[1]
		with := slices.Sorted(slices.Values(figures[1]))[1]
		b.ReportMetric(without, name+"-without")
		b.ReportMetric(with/without, name+"-ratio")
	}
}

func (s *site) measureWithBudgets(b *testing.B, processor *process) {
	accruing := 0
	for _, balance := range s.liveBalances() {
		if balance.Accruing > 0 && balance.Doubts == nil {
			accruing++
		}
	}
	b.ReportMetric(float64(accruing), "accruing-budgets")
	busy := processor.cpuSoFar()
	time.Sleep(20 * time.Second)
	b.ReportMetric((processor.cpuSoFar()-busy)/20*100, "idle-%cpu")

	now := time.Now().Unix()
	s.logsNow("Q", plannedRun{id: 9_000_000, user: "probe", project: "p0001", cpus: 1, start: now})
	alters := make(lineSignal, 100)
	sink := s.command(testenv.Binary(b), "sink", "qalter", "--dry-run")
	sink.Stdout = onlyLinesWith{"9000000", alters}
	s.launch(sink)
	<-alters
	time.Sleep(3 * time.Second) // for the other jobs' first rungs
	measure(b, "line-to-alter", 10*time.Millisecond, times(1000), func(n int) {
		run := plannedRun{id: 9_000_001 + n/2, user: "probe", project: "p0001", cpus: 1, start: now, end: now}
		s.logsNow([]string{"S", "E"}[n%2], run) // each moves the waiting job's rung
		<-alters
	})
}

type onlyLinesWith struct {
	text   string
	signal lineSignal
}

func (o onlyLinesWith) Write(p []byte) (int, error) {
	for range strings.Count(string(p), o.text) {
		o.signal <- struct{}{}
	}
	return len(p), nil
}
