package usage

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// rig is a board, and the end of the log that has fed it.
type rig struct {
	*Board
	end job.Position
}

func newRig(settings Settings) *rig {
	return &rig{Board: NewBoard(settings), end: job.Position{File: "f", Offset: 1}}
}

// feed takes records without their stamps. It overwrites each afterwards, as the next record may.
func (r *rig) feed(records ...string) {
	for _, record := range records {
		line := []byte("12/25/2026 10:00:00;" + record)
		event := accounting.Reread(unsafe.String(&line[0], len(line)))
		r.Apply(&event, r.end)
		clear(line)
		r.end.Offset++
	}
}

func record(kind string, id int, user, rest string) string {
	return fmt.Sprintf("%s;%d.h;user=%s ctime=1 start=2 %s", kind, id, user, rest)
}

// counts gives each user as name, running, suspended and queued.
func counts(users []job.Usage) (texts []string) {
	for _, u := range users {
		texts = append(texts, fmt.Sprintf("%s %d %d %d", u.User, u.Running, u.Suspended, u.Queued))
	}
	return texts
}

func ids(jobs []*job.Live) (sorted []string) {
	for _, live := range jobs {
		sorted = append(sorted, live.ID)
	}
	slices.Sort(sorted)
	return sorted
}

func TestChangesTellOnlyWhatReadersDoNotKnow(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("Q", 1, "ada", ""), record("Q", 2, "ada", ""), record("Q", 3, "bob", ""), record("S", 2, "ada", ""))
	changes := r.Changes()
	testenv.Equal(t, "users", counts(changes.Users), []string{"ada 1 0 1", "bob 0 0 1"})
	testenv.Equal(t, "waiting", ids(changes.Waiting), []string{"1.h", "3.h"})
	testenv.Equal(t, "gone, where a job came and went unseen", changes.Gone, nil)

	r.feed(record("S", 1, "ada", ""), "a;3.h;Priority=5")
	changes = r.Changes()
	testenv.Equal(t, "users", counts(changes.Users), []string{"ada 2 0 0"})
	testenv.Equal(t, "waiting", ids(changes.Waiting), []string{"3.h"})
	testenv.Equal(t, "gone", changes.Gone, []string{"1.h"})

	changes = r.Changes()
	testenv.Equal(t, "nothing more", changes.IsEmpty(), true)
}

func TestOtherAmountsAreAChangeThoughTheCountsStay(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("S", 1, "ada", "Resource_List.ncpus=8"))
	r.Changes()
	r.feed(record("c", 1, "ada", "Resource_List.ncpus=2"))
	testenv.Equal(t, "resources", r.Changes().Users[0].Resources, map[string]float64{"ncpus": 2})
}

func TestAUserWithNoJobIsReportedOnceAndThenForgotten(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("S", 1, "ada", ""), record("Q", 2, "bob", "etime=0"))
	r.Changes()
	r.feed(record("E", 1, "ada", "end=3"))
	testenv.Equal(t, "reported", counts(r.Changes().Users), []string{"ada 0 0 0"})
	testenv.Equal(t, "left, where bob has a held job", counts(r.Usage()), []string{"bob 0 0 0"})
}

func TestOnlyResourcesCount(t *testing.T) {
	const request = "Resource_List.ncpus=2 Resource_List.lic=3 Resource_List.rung=7 Resource_List.nodect=1"
	for _, c := range []struct {
		settings Settings
		want     map[string]float64
	}{
		{Settings{NotResources: []string{"rung"}}, map[string]float64{"ncpus": 2, "lic": 3}},
		{Settings{Resources: []string{"nodect"}}, map[string]float64{"nodect": 1}},
	} {
		r := newRig(c.settings)
		r.feed(record("S", 1, "ada", request))
		testenv.Equal(t, fmt.Sprint(c.settings), r.Usage()[0].Resources, c.want)
	}
}

func TestHoldingsAreByQueueGroupAndProject(t *testing.T) {
	r := newRig(Settings{})
	r.feed(
		record("S", 1, "ada", "group=g project=p queue=a Resource_List.nodect=2"),
		record("S", 2, "ada", "group=g project=p queue=a Resource_List.nodect=3"),
		record("S", 3, "ada", "group=g project=p queue=b"),
		record("S", 4, "ada", "queue=c"),
		record("E", 4, "ada", "end=3"),
	)
	in := func(queue string) job.Account { return job.Account{Queue: queue, Group: "g", Project: "p"} }
	testenv.Equal(t, "holdings", r.Usage()[0].Holdings, []job.Holding{
		{Account: in("a"), Running: 2, Resources: job.Amounts{{Name: "nodect", Value: 5}}},
		{Account: in("b"), Running: 1},
	})
}

func TestASuspendedJobHoldsOnlyWhatItIsLeft(t *testing.T) {
	const request = "Resource_List.ncpus=2 Resource_List.mem=1kb Resource_List.lic=3 Resource_List.walltime=01:00:00"
	const restricted = "resources_released=(n1:ncpus=2)"
	for name, c := range map[string]struct {
		suspension string
		released   []string
		want       map[string]float64
	}{
		"no restriction":       {"resources_used.ncpus=2", nil, map[string]float64{}},
		"only CPUs":            {restricted, []string{"ncpus"}, map[string]float64{"mem": 1024, "lic": 3}},
		"CPUs and the licence": {restricted, []string{"ncpus", "lic"}, map[string]float64{"mem": 1024}},
	} {
		r := newRig(Settings{})
		r.feed(record("S", 1, "ada", request), "z;1.h;"+c.suspension)
		r.Correct(Snapshot{ReleasedOnSuspend: c.released})
		testenv.Equal(t, name, r.Usage()[0].Resources, c.want)
		r.feed("r;1.h;")
		all := map[string]float64{"ncpus": 2, "mem": 1024, "lic": 3}
		testenv.Equal(t, name+", resumed", r.Usage()[0].Resources, all)
	}
}

func TestAStartIsUnfairWhileSomeoneWithFewerWaits(t *testing.T) {
	r := newRig(Settings{})
	for _, kind := range []string{"Q", "S"} {
		for id, user := range []string{"ada", "ada", "bob", "ada"} {
			r.feed(record(kind, id, user, ""))
		}
	}
	testenv.Equal(t, "starts", r.Starts, 4)
	testenv.Equal(t, "unfair starts", r.UnfairStarts, 1)
}

func TestARequeuedSubjobWaitsInItsArrayEvenIfTheLogHasNotShownThat(t *testing.T) {
	r := newRig(Settings{})
	r.feed("R;7[3].h;user=ada ctime=1 start=2 end=3", "R;7[4].h;user=ada ctime=1 start=2 end=3")
	testenv.Equal(t, "waiting", ids(r.Pending()), []string{"7[].h"})
	testenv.Equal(t, "usage", counts(r.Usage()), []string{"ada 0 0 2"})
}

func TestAnAlterChangesWhatItNamesAndNoMore(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("Q", 1, "ada", "project=p Resource_List.ncpus=1 Resource_List.lic=2 Resource_List.mem=1kb"))
	r.feed("a;1.h;project=q Resource_List.select=2:ncpus=2 Resource_List.ncpus=4 Resource_List.lic=UNSET")
	testenv.Equal(t, "the job", *r.Pending()[0], job.Live{
		ID: "1.h", User: "ada", Project: "q", State: job.Queued, Created: 1, Select: "2:ncpus=2",
		Resources: job.Amounts{{Name: "mem", Value: 1024}, {Name: "ncpus", Value: 4}},
	})
}

func TestADependencyIsMetByTheRecordThatMeetsIt(t *testing.T) {
	r := newRig(Settings{})
	dependent := func(id int, depend string) string { return record("Q", id, "bob", "etime=0 depend="+depend) }
	expectQueued := func(want ...string) {
		t.Helper()
		isOther := func(live *job.Live) bool { return live.User != "bob" || live.State != job.Queued }
		testenv.Equal(t, "queued", ids(slices.DeleteFunc(r.Pending(), isOther)), want)
	}
	r.feed(record("Q", 1, "ada", ""), record("Q", 2, "ada", ""))
	r.feed(dependent(3, "after:1.h@h"), dependent(4, "afterok:1.h@h:2.h@h"), dependent(5, "on:1"))
	expectQueued()
	r.feed(record("S", 1, "ada", ""))
	expectQueued("3.h")
	r.feed(dependent(6, "after:1.h@h"))
	expectQueued("3.h", "6.h")
	r.feed(record("E", 1, "ada", "end=3"), record("S", 2, "ada", ""))
	expectQueued("3.h", "6.h")
	r.feed(record("E", 2, "ada", "end=3"), record("Q", 7, "ada", "depend=beforeok:5.h@h"))
	expectQueued("3.h", "4.h", "6.h")
	r.feed(record("S", 7, "ada", ""), record("E", 7, "ada", "end=3"))
	expectQueued("3.h", "4.h", "5.h", "6.h")
}

func TestALoadedBoardHasTheJobsAndStillOwesTheLastZero(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("S", 1, "ada", ""), record("Q", 2, "bob", ""))
	r.Changes()
	listed := r.end
	r.feed(record("E", 1, "ada", "end=3"))
	var saved bytes.Buffer
	testenv.Must(t, r.Save(gob.NewEncoder(&saved)))

	loaded := NewBoard(Settings{})
	testenv.Must(t, loaded.Load(gob.NewDecoder(&saved), r.end))
	testenv.Equal(t, "users", counts(loaded.Changes().Users), []string{"ada 0 0 0", "bob 0 0 1"})
	testenv.Equal(t, "starts", loaded.Starts, 1)
	_, applied := loaded.Correct(Snapshot{Position: listed})
	testenv.Equal(t, "a snapshot from before the checkpoint is applied", applied, false)
}

func TestWholeNodesCountInUsageAndNotAgainstLimits(t *testing.T) {
	for exclusive, want := range map[job.Exclusive]float64{job.ExclusiveHeld: 8, job.ExclusiveRequested: 1} {
		r := newRig(Settings{Exclusive: exclusive})
		r.feed(record("S", 1, "ada", "Resource_List.ncpus=1 resource_assigned.ncpus=8"))
		requested := job.Amounts{{Name: "ncpus", Value: 1}}
		r.Correct(Snapshot{Position: r.end, Jobs: []job.Live{
			{ID: "1.h", User: "ada", State: job.Running, Resources: requested},
		}})
		usage := r.Changes().Users[0]
		testenv.Equal(t, string(exclusive), usage.Resources, map[string]float64{"ncpus": want})
		testenv.Equal(t, "against limits", usage.Holdings[0].Resources, requested)
	}
}

func TestAResizeThatChangesOnlyWholeNodesIsReported(t *testing.T) {
	r := newRig(Settings{})
	r.feed(record("S", 1, "ada", "Resource_List.ncpus=1 resource_assigned.ncpus=16"))
	r.Changes()
	r.feed(record("c", 1, "ada", "Resource_List.ncpus=1 resource_assigned.ncpus=8"))
	testenv.Equal(t, "usage", r.Changes().Users[0].Resources, map[string]float64{"ncpus": 8})
}
