package core

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func (r *rig) snapshot(at job.Position, jobs []job.Live, released ...string) (corrections int) {
	log := r.Log(source)
	log.Notice(&wire.Notice{Snapshot: &wire.SnapshotPart{Mark: wire.Mark{Time: time.Unix(1, 0), Position: at}, Parts: 1, Jobs: jobs, ReleasedOnSuspend: released}})
	return log.ApplyNotices()
}

// serversView counts a listing in another way than the product: with a JSON parser, and each subjob by its own entry.
func serversView(t *testing.T, listing string) (started, all map[string]simulate.Usage) {
	var view struct {
		Jobs map[string]struct {
			Owner string `json:"Job_Owner"`
			State string `json:"job_state"`
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(listing), &view))
	started, all = map[string]simulate.Usage{}, map[string]simulate.Usage{}
	for id, j := range view.Jobs {
		user, _, _ := strings.Cut(j.Owner, "@")
		usage := all[user]
		count := map[string]*int{"R": &usage.Running, "E": &usage.Running, "S": &usage.Suspended, "Q": &usage.Queued}[j.State]
		if count == nil || strings.Contains(id, "[]") {
			continue
		}
		*count++
		if all[user], usage.Queued = usage, 0; usage != (simulate.Usage{}) {
			started[user] = usage
		}
	}
	return started, all
}

func TestUsageAgreesWithTheServer(t *testing.T) {
	files, _ := filepath.Glob(testenv.Testdata("openpbs", "*", "*after-line-*.json"))
	testenv.Equal(t, "recordings", len(files), 9)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			log := recorded(t)
			if strings.Contains(file, "four-users") {
				log = testenv.Read(t, filepath.Join(filepath.Dir(file), "20261225"))
			}
			lines, _ := strconv.Atoi(regexp.MustCompile(`line-(\d+)`).FindStringSubmatch(file)[1])
			r := newRig(t)
			r.feed(strings.Join(strings.SplitAfter(log, "\n")[:lines], ""))
			started, all := serversView(t, testenv.Read(t, file))

			fromLog := map[string]simulate.Usage{}
			for user, usage := range r.counts() {
				if usage.Queued = 0; usage != (simulate.Usage{}) {
					fromLog[user] = usage
				}
			}
			testenv.Equal(t, "from the log alone", fromLog, started)
			if lines == 87 {
				testenv.Equal(t, "four users", fromLog, map[string]simulate.Usage{"alice": {Running: 4}, "bob": {Running: 3}, "carol": {Running: 2}, "dave": {Running: 1}})
			}
			jobs, err := pbs.ReadListing(strings.NewReader(testenv.Read(t, file)))
			testenv.Must(t, err)
			r.snapshot(r.end, jobs)
			testenv.Equal(t, "with the snapshot", r.counts(), all)
		})
	}
}

func record(kind string, id int, user, rest string) string {
	return fmt.Sprintf("12/25/2026 10:00:00;%s;%d.h;user=%s ctime=1 etime=1 start=2 %s \n", kind, id, user, rest)
}

func TestASnapshotLeavesAloneWhatHasALaterRecord(t *testing.T) {
	r := newRig(t)
	r.feed(record("S", 1, "ada", "") + record("Q", 2, "ada", "") + record("Q", 3, "bob", ""))
	listed := r.end
	r.feed(record("E", 1, "ada", "end=3") + record("S", 2, "ada", "") + record("Q", 4, "cy", ""))
	corrections := r.snapshot(listed, []job.Live{
		{ID: "1.h", User: "ada", State: job.Running}, {ID: "2.h", User: "ada", State: job.Queued},
		{ID: "3.h", User: "bob", State: job.Held}, {ID: "0.h", User: "dee", State: job.Running},
	})
	testenv.Equal(t, "usage", r.counts(), map[string]simulate.Usage{"ada": {Running: 1}, "cy": {Queued: 1}, "dee": {Running: 1}})
	testenv.Equal(t, "corrections", corrections, 2)
}

func TestAnAlterDuringTheListingHidesNoHold(t *testing.T) {
	r := newRig(t)
	r.feed(record("Q", 1, "ada", "Resource_List.jobs_running=4"))
	listed := r.end
	r.feed("12/25/2026 10:00:01;a;1.h;Resource_List.jobs_running=3\n")
	r.snapshot(listed, []job.Live{{ID: "1.h", User: "ada", State: job.Held, Resources: job.Amounts{{Name: "jobs_running", Value: 4}}}})
	testenv.Equal(t, "the job", r.Log(source).Board().Waiting(), []*job.Live{{ID: "1.h", User: "ada", State: job.Held, Resources: job.Amounts{{Name: "jobs_running", Value: 3}}}})
}

func TestASnapshotWaitsUntilItIsWholeAndReached(t *testing.T) {
	r := newRig(t)
	r.feed(record("S", 1, "ada", ""))
	later, log := r.cut(record("Q", 2, "bob", "")), r.Log(source)
	part := func(n int) {
		log.Notice(&wire.Notice{Snapshot: &wire.SnapshotPart{Mark: wire.Mark{Position: r.end}, Part: n, Parts: 2, Jobs: []job.Live{{ID: fmt.Sprint(10 + n), User: "cy", State: job.Running}}}})
		log.ApplyNotices()
	}
	part(0)
	part(1)
	testenv.Equal(t, "before its place in the log", r.counts(), map[string]simulate.Usage{"ada": {Running: 1}})
	r.Add(&later[0])
	log.ApplyNotices()
	testenv.Equal(t, "at its place", r.counts(), map[string]simulate.Usage{"cy": {Running: 2}})
	part(0)
	testenv.Equal(t, "after half of another", r.counts(), map[string]simulate.Usage{"cy": {Running: 2}})
}

func TestASuspendedJobHoldsOnlyWhatItIsLeft(t *testing.T) {
	const amounts = "Resource_List.ncpus=2 Resource_List.mem=1kb Resource_List.mylicense=3 Resource_List.walltime=01:00:00"
	const restricted = "resources_released=(n1:ncpus=2)"
	for name, c := range map[string]struct {
		suspension string
		released   []string
		want       map[string]float64
	}{
		"no restriction":       {"resources_used.ncpus=2", nil, map[string]float64{}},
		"only CPUs":            {restricted, []string{"ncpus"}, map[string]float64{"mem": 1024, "mylicense": 3}},
		"CPUs and the licence": {restricted, []string{"ncpus", "mylicense"}, map[string]float64{"mem": 1024}},
	} {
		r := newRig(t)
		r.snapshot(job.Position{}, nil, c.released...)
		held := func() map[string]float64 { return r.Log(source).Board().Usage()[0].Resources }
		r.feed(record("S", 1, "ada", amounts) + "12/25/2026 10:00:01;z;1.h;" + c.suspension + "\n")
		testenv.Equal(t, name, held(), c.want)
		r.feed("12/25/2026 10:00:02;r;1.h;\n")
		testenv.Equal(t, name+", resumed", held(), map[string]float64{"ncpus": 2, "mem": 1024, "mylicense": 3})
	}
}

func TestAStartIsUnfairWhileSomeoneWithFewerWaits(t *testing.T) {
	r := newRig(t)
	r.feed(record("Q", 1, "ada", "") + record("Q", 2, "ada", "") + record("Q", 3, "bob", "") + record("Q", 4, "ada", "") +
		record("S", 1, "ada", "") + record("S", 2, "ada", "") + record("S", 3, "bob", "") + record("S", 4, "ada", ""))
	progress := r.Progress(r.Log(source))
	testenv.Equal(t, "starts and unfair ones", []int64{progress.Starts, progress.UnfairStarts}, []int64{4, 1})
}

func TestADependencyIsMetByTheRecordThatMeetsIt(t *testing.T) {
	r := newRig(t)
	dependent := func(id int, depend string) string {
		return fmt.Sprintf("12/25/2026 10:00:00;Q;%d.h;user=bob ctime=1 etime=0 depend=%s \n", id, depend)
	}
	expect := func(records string, want ...string) {
		t.Helper()
		r.feed(records)
		var queued []string
		for _, j := range r.Log(source).Board().Waiting() {
			if j.User == "bob" && j.State == job.Queued {
				queued = append(queued, j.ID)
			}
		}
		slices.Sort(queued)
		testenv.Equal(t, "queued after "+records, queued, want)
	}
	expect(record("Q", 1, "ada", "") + record("Q", 2, "ada", "") +
		dependent(3, "after:1.h@h") + dependent(4, "afterok:1.h@h:2.h@h") + dependent(5, "on:1"))
	expect(record("S", 1, "ada", ""), "3.h")
	expect(dependent(6, "after:1.h@h"), "3.h", "6.h")
	expect(record("E", 1, "ada", "end=3")+record("S", 2, "ada", ""), "3.h", "6.h")
	expect(record("E", 2, "ada", "end=3")+record("Q", 7, "ada", "depend=beforeok:5.h@h"), "3.h", "4.h", "6.h")
	expect(record("S", 7, "ada", "")+record("E", 7, "ada", "end=3"), "3.h", "4.h", "5.h", "6.h")
}

func TestAPriorityOutlivesARequeueAndAnEarlierSnapshot(t *testing.T) {
	r := newRig(t)
	r.feed(record("Q", 1, "ada", ""))
	listed := r.end
	r.feed("12/25/2026 10:00:01;a;1.h;Priority=7\n")
	r.snapshot(listed, []job.Live{{ID: "1.h", User: "ada", State: job.Queued, Created: 1}})
	r.feed(record("S", 1, "ada", "") + record("R", 1, "ada", "end=3"))
	testenv.Equal(t, "priority", r.Log(source).Board().Waiting()[0].Priority, 7)
}

func TestHoldingsAreByQueueGroupAndProject(t *testing.T) {
	r := newRig(t)
	r.feed(record("S", 1, "ada", "group=g project=p queue=a Resource_List.nodect=2") +
		record("S", 2, "ada", "group=g project=p queue=a Resource_List.nodect=3") +
		record("S", 3, "ada", "group=g project=p queue=b") + record("S", 4, "ada", "queue=c") + record("E", 4, "ada", "end=3"))
	testenv.Equal(t, "holdings", r.Log(source).Board().Usage()[0].Holdings, []job.Holding{
		{Account: job.Account{Queue: "a", Group: "g", Project: "p"}, Running: 2, Resources: job.Amounts{{Name: "nodect", Value: 5}}},
		{Account: job.Account{Queue: "b", Group: "g", Project: "p"}, Running: 1},
	})
}

func TestAJobSubmittedDuringTheListingHasItsPriority(t *testing.T) {
	r := newRig(t)
	r.feed(record("S", 1, "ada", ""))
	listed := r.end
	r.feed(record("Q", 2, "ada", ""))
	r.snapshot(listed, []job.Live{{ID: "2.h", User: "ada", State: job.Queued, Created: 1, Priority: 9}})
	testenv.Equal(t, "priority", r.Log(source).Board().Waiting()[0].Priority, 9)
}
