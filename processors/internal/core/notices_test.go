package core

import (
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestASnapshotWaitsUntilItIsWholeAndReached(t *testing.T) {
	r := newRig(t)
	r.feed("12/25/2026 10:00:00;S;1.h;user=ada ctime=1 start=2 ")
	later := r.cut("12/25/2026 10:00:00;Q;2.h;user=bob ctime=1 ")
	log := r.Log(source)
	send := func(n int) {
		jobs := []job.Live{{ID: fmt.Sprint(10 + n), User: "cy", State: job.Running}}
		part := wire.SnapshotPart{Mark: wire.Mark{Position: r.end}, Part: n, Parts: 2, Jobs: jobs}
		log.Notice(&wire.Notice{Snapshot: &part})
		log.ApplyNotices()
	}
	send(0)
	send(1)
	testenv.Equal(t, "before its place in the log", r.counts(), map[string]simulate.Usage{"ada": {Running: 1}})
	r.Add(&later[0])
	testenv.Equal(t, "corrections", log.ApplyNotices(), 4)
	testenv.Equal(t, "at its place", r.counts(), map[string]simulate.Usage{"cy": {Running: 2}})
	send(0)
	testenv.Equal(t, "after half of another", r.counts(), map[string]simulate.Usage{"cy": {Running: 2}})
}

func TestTheLogIsCurrentUpToTheLatestMarkThatItHasReached(t *testing.T) {
	r := newRig(t)
	log := r.Log(source)
	var lines []wire.Line
	for second := range int64(3) {
		lines = append(lines, r.cut("12/25/2026 10:00:00;r;1.h;")...)
		log.Notice(&wire.Notice{Mark: &wire.Mark{Time: time.Unix(second, 0), Position: r.end}})
	}
	log.ApplyNotices()
	testenv.Equal(t, "before any line", r.Progress(log).Current, time.Time{})
	r.Add(&lines[0])
	r.Add(&lines[1])
	log.ApplyNotices()
	testenv.Equal(t, "after two lines", r.Progress(log).Current, time.Unix(1, 0))
}
