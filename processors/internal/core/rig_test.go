package core

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
	"github.com/qstream-hpc/qstream/schemas"
)

var source = job.Source{Cluster: "c", Scheduler: "s"}

// rig feeds a core, and keeps what comes out.
type rig struct {
	*Core
	t      testing.TB
	tariff *tariff.Tariff
	output []string
	end    job.Position
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, end: job.Position{File: "20261225T000000-a"}}
	var err error
	r.tariff, err = tariff.New(tariff.Costs{}, nodeclass.Nodes{})
	testenv.Must(t, err)
	r.reset()
	return r
}

func (r *rig) reset() {
	r.Core = New(Options{
		Stream: "stream",
		Tariff: func() *tariff.Tariff { return r.tariff },
		Usage:  &usage.Settings{NotResources: []string{"jobs_running"}},
	})
	r.Out = wire.Receiver{
		Event:  func(_ job.Source, event []byte) { r.output = append(r.output, string(event)) },
		Job:    func(d wire.Document) { r.output = append(r.output, string(d.JSON)) },
		Reject: func(reject schemas.Reject) { r.output = append(r.output, "reject "+reject.Reason) },
	}
}

func (r *rig) configure(yaml string) {
	cfg, err := config.Load(testenv.Write(r.t, filepath.Join(r.t.TempDir(), "qstream.yaml"), yaml))
	testenv.Must(r.t, err)
	r.tariff, err = tariff.New(cfg.Costs, cfg.Nodes)
	testenv.Must(r.t, err)
}

func (r *rig) withoutEvents() { r.Out.Event = nil }

func (r *rig) restart() {
	var state bytes.Buffer
	testenv.Must(r.t, r.Save(&state))
	r.reset()
	testenv.Must(r.t, r.Load(&state))
}

// Add overwrites the line afterwards, as a reader that reuses its buffer does.
func (r *rig) Add(line *wire.Line) {
	lent := *line
	lent.Text = bytes.Clone(line.Text)
	r.Core.Add(&lent)
	clear(lent.Text)
}

// cut makes the next lines of the rig's file.
func (r *rig) cut(text string) (lines []wire.Line) {
	for line := range strings.Lines(text) {
		next := wire.Line{
			Source: source, Position: r.end, Kind: wire.KindLine, Timezone: "UTC",
			Text: []byte(strings.TrimSuffix(line, "\n")), Seq: r.end.Offset,
		}
		lines = append(lines, next)
		r.end = next.End()
	}
	return lines
}

func (r *rig) feed(text string) {
	for _, line := range r.cut(text) {
		r.Add(&line)
	}
}

func (r *rig) usage() []job.Usage { return r.Log(source).Board().Usage() }

// counts leaves out users who have nothing.
func (r *rig) counts() map[string]simulate.Usage {
	counts := map[string]simulate.Usage{}
	for _, u := range r.usage() {
		if !u.IsIdle() {
			counts[u.User] = simulate.Usage{Running: u.Running, Suspended: u.Suspended, Queued: u.Queued}
		}
	}
	return counts
}

func recorded(t testing.TB) string {
	return testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
}

func (r *rig) snapshot(at job.Position, jobs []job.Live) {
	log := r.Log(source)
	log.Notice(&wire.Notice{Snapshot: &wire.SnapshotPart{Mark: wire.Mark{Position: at}, Parts: 1, Jobs: jobs}})
	log.ApplyNotices()
}
