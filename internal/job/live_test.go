package job_test

import (
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAUsersJobsGoByPriorityThenByTheirPlace(t *testing.T) {
	inOrder := []*job.Live{
		{ID: "50.h", Created: 9, Priority: 1},
		{ID: "60.h", Created: 9, InPlaceOf: job.Submission{Created: 1, ID: "7.h"}},
		{ID: "9999999.h", Created: 2}, // before the numbers wrapped
		{ID: "9.h", Created: 3},
		{ID: "10.h", Created: 3},
		{ID: "11.h", Created: 3},
		{ID: "12.h", Created: 4, InPlaceOf: job.Submission{Created: 3, ID: "11.h"}},
		{ID: "1.h", Created: 1, Priority: -1},
	}
	for i, earlier := range inOrder {
		for _, later := range inOrder[i+1:] {
			if job.CompareOwnOrder(earlier, later) >= 0 || job.CompareOwnOrder(later, earlier) <= 0 {
				t.Errorf("%s does not come before %s", earlier.ID, later.ID)
			}
		}
	}
}

func TestOnlyQueuedJobsAskForStarts(t *testing.T) {
	for _, c := range []struct {
		live    job.Live
		starts  int
		pending bool
	}{
		{job.Live{ID: "1.h", State: job.Queued}, 1, true},
		{job.Live{ID: "2[].h", State: job.Queued, Subjobs: 5}, 5, true},
		{job.Live{ID: "3[].h", State: job.Held, Subjobs: 5}, 0, true},
		{job.Live{ID: "4[1].h", State: job.Running}, 0, false},
		{job.Live{ID: "5.h", State: job.Suspended}, 0, false},
	} {
		testenv.Equal(t, c.live.ID+" asks for", c.live.Waiting(), c.starts)
		testenv.Equal(t, c.live.ID+" is pending", c.live.IsPending(), c.pending)
	}
}

func TestOnlyASubjobHasAParent(t *testing.T) {
	parents := map[string]string{"12[3].h": "12[].h", "12[3]": "12[]", "12[].h": "", "12.h": "", "12[3": ""}
	for id, want := range parents {
		parent, isSubjob := job.ParentOf(id)
		testenv.Equal(t, id, parent, want)
		testenv.Equal(t, id+" is a subjob", isSubjob, want != "")
	}
}

func TestAUserWithAJobInAnyCountIsNotIdle(t *testing.T) {
	var idle []bool
	for _, usage := range []job.Usage{{}, {Running: 1}, {Suspended: 1}, {Queued: 1}} {
		idle = append(idle, usage.IsIdle())
	}
	testenv.Equal(t, "idle", idle, []bool{true, false, false, false})
}

func TestASourcesNamesMustSuitGroupsAndIndices(t *testing.T) {
	for name, want := range map[string]bool{
		"hpc-1.a_B": true, strings.Repeat("a", 80): true, strings.Repeat("a", 81): false,
		"": false, "_a": false, "a/b": false, "a\n": false,
	} {
		testenv.Equal(t, "cluster "+name, job.Source{Cluster: name, Scheduler: "pbs"}.IsValid(), want)
		testenv.Equal(t, "scheduler "+name, job.Source{Cluster: "hpc", Scheduler: name}.IsValid(), want)
	}
}

func TestPositionsGoByFileThenOffset(t *testing.T) {
	const older, newer job.FileID = "20261224T000000-ff", "20261225T000000-00"
	inOrder := []job.Position{{}, {File: older, Offset: 9}, {File: newer, Offset: 1}, {File: newer, Offset: 2}}
	for i, p := range inOrder {
		for k, q := range inOrder {
			if p.Before(q) != (i < k) {
				t.Errorf("%v before %v: got %t", p, q, p.Before(q))
			}
		}
	}
	testenv.Equal(t, "the stamp", older.Stamp(), "20261224T000000")
}
