package usage

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestASnapshotLeavesAloneWhatHasALaterRecord(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("S", 1, "ada", ""), record("Q", 2, "ada", ""), record("Q", 3, "bob", ""), record("Q", 5, "eve", ""))
	listed := r.end
	r.feed(record("E", 1, "ada", "end=3"), record("S", 2, "ada", ""), record("Q", 4, "cy", ""))
	corrections, _ := r.Correct(Snapshot{Position: listed, Jobs: []job.Live{
		{ID: "1.h", User: "ada", State: job.Running},
		{ID: "2.h", User: "ada", State: job.Queued},
		{ID: "3.h", User: "bob", State: job.Held},
		{ID: "0.h", User: "dee", State: job.Running},
	}})
	testenv.Equal(t, "usage", counts(r.Usage()),
		[]string{"ada 1 0 0", "bob 0 0 0", "cy 0 0 1", "dee 1 0 0", "eve 0 0 0"})
	testenv.Equal(t, "corrections", corrections, 3)
}

func TestASnapshotNeverBringsBackAJobThatHasEndedSince(t *testing.T) {
	for _, c := range []struct {
		laterEnds int
		applied   bool
	}{{0, true}, {leastDepartures + 1, true}, {2*leastDepartures + 1, false}} {
		r := newRig(Settings{})
		listed := r.end
		for id := range 1 + c.laterEnds {
			r.feed(record("E", id, "ada", "end=3"))
		}
		_, applied := r.Correct(Snapshot{Position: listed, Jobs: []job.Live{{ID: "0.h", User: "ada"}}})
		testenv.Equal(t, "applied", applied, c.applied)
		testenv.Equal(t, "live jobs", r.Len(), 0)
		_, applied = r.Correct(Snapshot{Position: r.end})
		testenv.Equal(t, "the next one is applied", applied, true)
	}
}

func TestAnOlderSnapshotDoesNotUndoANewer(t *testing.T) {
	r := newRig(Settings{})
	older := r.end
	r.feed("a;9.h;Priority=1")
	r.Correct(Snapshot{Position: r.end, Jobs: []job.Live{{ID: "1.h", User: "ada", State: job.Running}}})
	r.Correct(Snapshot{Position: older})
	testenv.Equal(t, "live jobs", r.Len(), 1)
}

func TestAnAlterDuringTheListingHidesNoHold(t *testing.T) {
	held := func(rung float64) job.Live {
		return job.Live{ID: "1.h", User: "ada", State: job.Held, Resources: job.Amounts{{Name: "rung", Value: rung}}}
	}
	r := newRig(Settings{})
	r.feed(record("Q", 1, "ada", "Resource_List.rung=4"))
	listed := r.end
	r.feed("a;1.h;Resource_List.rung=3")
	r.Correct(Snapshot{Position: listed, Jobs: []job.Live{held(4)}})
	testenv.Equal(t, "the job", *r.Pending()[0], held(3))
}

func TestAPriorityOutlivesARequeueAndAnEarlierSnapshot(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("Q", 1, "ada", ""))
	listed := r.end
	r.feed("a;1.h;Priority=7")
	r.Correct(Snapshot{Position: listed, Jobs: []job.Live{{ID: "1.h", User: "ada", State: job.Queued, Created: 1}}})
	r.feed(record("S", 1, "ada", ""), record("R", 1, "ada", "end=3"))
	testenv.Equal(t, "priority", r.Pending()[0].Priority, 7)
}

func TestAJobSubmittedDuringTheListingHasItsPriority(t *testing.T) {
	r := newRig(Settings{})
	listed := r.end
	r.feed(record("Q", 2, "ada", ""))
	submitted := job.Live{ID: "2.h", User: "ada", State: job.Queued, Created: 1, Priority: 9}
	r.Correct(Snapshot{Position: listed, Jobs: []job.Live{submitted}})
	testenv.Equal(t, "priority", r.Pending()[0].Priority, 9)
}

func TestASnapshotThatAgreesChangesNothing(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("Q", 1, "ada", "Resource_List.a=1 Resource_List.b=2"))
	r.Changes()
	same := job.Live{
		ID: "1.h", User: "ada", State: job.Queued, Created: 1,
		Resources: job.Amounts{{Name: "b", Value: 2}, {Name: "a", Value: 1}},
	}
	r.Correct(Snapshot{Position: r.end, Jobs: []job.Live{same}})
	testenv.Equal(t, "changes", r.Changes(), Changes{})
}
