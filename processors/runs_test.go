package processors

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// storedRun is what must be the same whichever way a run was found.
type storedRun struct {
	job.Span
	fields string
}

type valuer interface{ Values(name string) []string }

// describe has a run's values of some fields, but for those that depend on what else was read.
func describe(run valuer, names []string) string {
	var text strings.Builder
	for _, name := range names {
		if name != "seq" && name != "run_id" && name != "qstream.revision" {
			fmt.Fprintf(&text, "%s=%q ", name, run.Values(name))
		}
	}
	return text.String()
}

// logsAtHand are those of a path, with the documents that convert makes of them.
type logsAtHand struct {
	t     *testing.T
	cfg   *config.Config
	files Files
	// names are those of the fields that any of the documents has.
	names     []string
	documents []storedRun
	rejected  int64
}

func convertLogs(t *testing.T, path string) *logsAtHand {
	cfg, err := config.Load(testenv.Testdata("run-cases", "site.yaml"))
	testenv.Must(t, err)
	l := &logsAtHand{t: t, cfg: cfg, files: Files{Paths: []string{path}, Source: cfg.Source(), Zone: time.UTC}}
	var all []document.Fields
	names := map[string]bool{"absent": true}
	out := wire.Receiver{Job: func(run wire.Document) {
		fields, err := document.Decode(run.JSON)
		testenv.Must(t, err)
		all = append(all, fields)
		for _, name := range fields.Names() {
			names[name] = true
		}
	}}
	var short shortfall.Shortfall
	testenv.Must(t, Convert(t.Context(), slog.Default(), SettingsOf(cfg), l.files, out, &short))
	l.rejected = short.Rejected
	l.names = slices.Sorted(maps.Keys(names))
	for _, fields := range all {
		start, _ := fields.Number("start")
		end, _ := fields.Number("end")
		span := job.Span{From: int64(start), To: int64(end)}
		l.documents = append(l.documents, storedRun{span, describe(fields, l.names)})
	}
	return l
}

// check compares a query's runs that have ended with the documents, and returns how many there are.
func (l *logsAtHand) check(period job.Span, overlapping bool) int {
	l.t.Helper()
	isWanted := func(run job.Span) bool { return period.Has(run.To) || overlapping && run.Touches(period) }
	var want, got []string
	for _, run := range l.documents {
		if isWanted(run.Span) {
			want = append(want, run.fields)
		}
	}
	prices, err := tarifffiles.Load(l.cfg.Tariff())
	testenv.Must(l.t, err)
	var lock sync.Mutex
	query := Query{Tariff: prices, Period: period, Overlapping: overlapping, Short: &shortfall.Shortfall{}}
	query.Visit = func(run PricedRun) {
		bill := run.Bill(job.Always)
		lock.Lock()
		defer lock.Unlock()
		if run.Outcome != job.StillRunning && isWanted(run.Span()) {
			got = append(got, describe(run.Document(&bill), l.names))
		}
	}
	testenv.Must(l.t, query.ReadFiles(l.t.Context(), slog.Default(), l.files))
	slices.Sort(want)
	slices.Sort(got)
	testenv.Equal(l.t, fmt.Sprint("runs in ", period, overlapping), len(got), len(want))
	for i := range min(len(got), len(want)) {
		testenv.Equal(l.t, "a run", got[i], want[i])
	}
	if period == job.Always {
		testenv.Equal(l.t, "rejected lines", query.Short.Rejected, l.rejected)
	}
	return len(want)
}

func TestAQueryFindsTheRunsThatHaveDocuments(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(testenv.Testdata("run-cases", "*.log"))
	testenv.Must(t, err)
	paths = append(paths, testenv.Testdata("run-cases", "moved-job"), testenv.Testdata("edh", "accounting.log"),
		testenv.Testdata("openpbs", "lifecycle"), testenv.Testdata("openpbs", "midnight"))
	runs := 0
	for _, path := range paths {
		runs += convertLogs(t, path).check(job.Always, false)
	}
	if runs < 100 {
		t.Errorf("only %d runs were compared", runs)
	}
}

func TestAPeriodHasItsRunsHoweverFarTheyReach(t *testing.T) {
	t.Parallel()
	const day = 24 * 60 * 60
	began := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	folder := simulate.Folder{Path: t.TempDir()}
	cluster := simulate.New(simulate.Options{
		Seed: 2, Start: began, Running: 16, Waiting: 10, RunTime: 9 * 24 * time.Hour,
	})
	for record, _ := cluster.Next(); record.Time.Year() == 2025; record, _ = cluster.Next() {
		testenv.Must(t, folder.Add(record))
	}
	testenv.Must(t, folder.Flush())

	logs := convertLogs(t, folder.Path)
	ended, overlapping := 0, 0
	for from := began.Unix() - 5*day; from < began.Unix()+380*day; from += 35 * day {
		period := job.Span{From: from, To: from + 4*day}
		ended += logs.check(period, false)
		overlapping += logs.check(period, true)
	}
	if ended < 20 || overlapping < 2*ended {
		t.Errorf("only %d runs end in the periods, and %d overlap them", ended, overlapping)
	}
}
