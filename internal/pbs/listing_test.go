package pbs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func listings(t testing.TB, pattern string) (texts []string) {
	files, _ := filepath.Glob(testenv.Testdata("openpbs", "qstat", pattern))
	if len(files) == 0 {
		t.Fatal("no recording matches", pattern)
	}
	for _, file := range files {
		texts = append(texts, testenv.Read(t, file))
	}
	return texts
}

func TestListingOfASuspendedJob(t *testing.T) {
	jobs, err := ReadListing(strings.NewReader(listings(t, "suspended*")[0]))
	testenv.Must(t, err)
	one := job.Amounts{{Name: "ncpus", Value: 1}, {Name: "nodect", Value: 1}}
	testenv.Equal(t, "jobs", jobs, []job.Live{
		{
			ID: "49.pbs1", User: "bob", Group: "groupB", Project: "_pbs_project_default", Queue: "parked",
			State: job.Queued, Created: 1798220240, Select: "1:ncpus=1", Resources: one,
			Note: &job.Note{Comment: "Not Running: Queue not started."},
		},
		{
			ID: "68.pbs1", User: "bob", Group: "groupB", Project: "_pbs_project_default", Queue: "workq",
			State: job.Suspended, Created: 1798220320, Select: "1:ncpus=1", Resources: one,
		},
	})
}

func TestOneOddJobDoesNotSpoilTheListing(t *testing.T) {
	for _, text := range listings(t, "json-cases/*") {
		jobs, err := ReadListing(strings.NewReader(text))
		if err != nil || len(jobs) != 1 || jobs[0].User != "alice" || jobs[0].State != job.Held {
			t.Errorf("got %+v, %v", jobs, err)
		}
	}
}

func TestACutListingIsNeverAShorterOne(t *testing.T) {
	text := strings.TrimSpace(listings(t, "suspended*")[0])
	for length := range len(text) {
		if jobs, err := ReadListing(strings.NewReader(text[:length])); err == nil {
			t.Fatalf("the first %d bytes pass for a listing of %d jobs", length, len(jobs))
		}
	}
}

func TestAServerThatIsDownHasNoListing(t *testing.T) {
	client := standIn(t, "qstat", `printf '{\n"pbs_server":"h"\n}\n'; echo 'Connection refused' >&2; exit 255`)
	_, err := client.Jobs(t.Context())
	testenv.Contains(t, fmt.Sprint(err), "status 255", "Connection refused")
}

func FuzzListing(f *testing.F) {
	for _, text := range append(listings(f, "json-cases/*"), listings(f, "suspended*")...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		jobs, _ := ReadListing(strings.NewReader(text))
		for _, j := range jobs {
			if _, err := wire.Encode(j); err != nil || j.User == "" || j.State == "" || j.Subjobs < 0 {
				t.Fatalf("%+v, %v", j, err)
			}
		}
	})
}

func listingOf(jobs ...string) *strings.Reader {
	return strings.NewReader("{\n\"pbs_server\": \"h\",\n\"Jobs\": {\n" + strings.Join(jobs, ",\n") + "\n}\n}\n")
}

func listed(id, user, members string) string {
	return fmt.Sprintf("%q: {\n\"euser\": %q,\n\"job_state\": \"Q\",\n%s\n\"queue\": \"q\"\n}", id, user, members)
}

func TestAUsersJSONIsPassedOver(t *testing.T) {
	for _, value := range []string{
		"[{\n\"job_state\": \"Z\"\n}]",
		"[1, \"]\", {\n\"a\\\": {\": [[], {\n}]\n}, {\n\"euser\": \"eve\"\n}]",
		"{\n\"Resource_List\": {\n\"ncpus\": 9\n},\n\"b\": [{\n}]\n}",
		"[]", "{\n}",
	} {
		for _, members := range []string{
			`"Account_Name": %s,`,
			"\"Variable_List\": {\n\"X\": %s\n},",
			"\"Resource_List\": {\n\"note\": %s\n},",
		} {
			adas := listed("1", "ada", fmt.Sprintf(members, value))
			jobs, err := ReadListing(listingOf(adas, listed("2", "bob", "")))
			testenv.Must(t, err)
			testenv.Equal(t, value, jobs, []job.Live{
				{ID: "1", User: "ada", Queue: "q", State: job.Queued},
				{ID: "2", User: "bob", Queue: "q", State: job.Queued},
			})
		}
	}
}

func TestTheListingsOrderIsEachUsersOwn(t *testing.T) {
	jobs, err := ReadListing(listingOf(
		listed("11", "ada", ""), listed("2", "bob", ""), listed("3", "ada", ""), listed("1", "ada", ""),
		listed("12", "ada", `"Priority": 1,`),
	))
	testenv.Must(t, err)
	testenv.Equal(t, "bob's place", jobs[1].InPlaceOf, job.Submission{})
	jobs = slices.DeleteFunc(jobs, func(j job.Live) bool { return j.User == "bob" })
	slices.SortFunc(jobs, func(a, b job.Live) int { return job.CompareOwnOrder(&a, &b) })
	order := []string{jobs[0].ID, jobs[1].ID, jobs[2].ID, jobs[3].ID}
	testenv.Equal(t, "ada's order", order, []string{"12", "11", "3", "1"})
}

func TestEachListedStateIsSorted(t *testing.T) {
	for _, c := range []struct {
		id, members string
		want        job.State // empty for a job that is left out
	}{
		{"1", `"Hold_Types": "n",`, job.Queued},
		{"1", `"Hold_Types": "u",`, job.Held},
		{"1", `"queue_type": "R",`, job.Held},
		{"1", `"job_state": "W",`, job.Held},
		{"1", `"job_state": "E",`, job.Running},
		{"1", `"job_state": "F",`, ""},
		{"1[]", `"job_state": "B",`, job.Queued},
		{"1[]", `"job_state": "E",`, ""},
		{"1[2]", `"job_state": "Q",`, ""},
		{"1[2]", `"job_state": "R",`, job.Running},
	} {
		jobs, err := ReadListing(listingOf(listed(c.id, "ada", c.members)))
		testenv.Must(t, err)
		var got job.State
		if len(jobs) > 0 {
			got = jobs[0].State
		}
		testenv.Equal(t, c.id+" "+c.members, got, c.want)
	}
}
