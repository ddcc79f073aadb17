package pbs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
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

func standIn(t *testing.T, command, script string) *Client {
	cfg := config.Default()
	cfg.PBS.Exec = t.TempDir()
	testenv.Write(t, filepath.Join(cfg.PBS.Exec, "bin", command), "#!/bin/sh\n"+script)
	client, err := New(cfg)
	testenv.Must(t, err)
	return client
}

func TestListingOfASuspendedJob(t *testing.T) {
	jobs, err := ReadListing(strings.NewReader(listings(t, "suspended*")[0]))
	testenv.Must(t, err)
	one := job.Amounts{{Name: "ncpus", Value: 1}, {Name: "nodect", Value: 1}}
	testenv.Equal(t, "jobs", jobs, []job.Live{
		{ID: "49.pbs1", User: "bob", Group: "groupB", Project: "_pbs_project_default", Queue: "parked", State: job.Queued, Created: 1798220240, Select: "1:ncpus=1", Resources: one},
		{ID: "68.pbs1", User: "bob", Group: "groupB", Project: "_pbs_project_default", Queue: "workq", State: job.Suspended, Created: 1798220320, Select: "1:ncpus=1", Resources: one},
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

func TestQaltersRecordedFailuresAreSorted(t *testing.T) {
	transcript := testenv.Read(t, testenv.Testdata("openpbs", "qalter-transcript.txt"))
	for message, want := range map[string]Result{
		"Unknown Job Id": Gone, "Job has finished": Gone, "Cannot modify attribute while job running": Started, "Request invalid for state": Started,
		"Cannot set attribute": NotAllowed, "Unauthorized Request": NotAllowed, "Unknown resource": NoResource, "Invalid request": Refused,
	} {
		status := regexp.MustCompile(`qalter: ` + message + `.*\n  exit=(\d+)`).FindStringSubmatch(transcript)[1]
		err := standIn(t, "qalter", "exit "+status).Alter(t.Context(), "1.pbs1", nil)
		testenv.Equal(t, message, ResultOf(err), want)
	}
}

func TestOnlyThisServersIDsPass(t *testing.T) {
	for id, want := range map[string]bool{
		"12": true, "12.pbs1": true, "12[].pbs1": true, "12.PBS1.example.org": true,
		"-l": false, "12.other": false, "12.pbs1@other": false, "12[3].pbs1": false, "12.pbs1 13": false, "12.pbs1\n": false, "R9.pbs1": false, "": false, "1[exit]": false,
	} {
		testenv.Equal(t, id, CheckID(id, "pbs1.example.org") == nil, want)
	}
}

func TestProcessesShareOneBudget(t *testing.T) {
	cfg := config.Default()
	cfg.StateDir = config.Path(t.TempDir())
	now := time.Unix(1e9, 0)
	budgets := []*budget{newBudget(cfg), newBudget(cfg)}
	var calls []time.Time
	for range 5 * 60 * 20 {
		now = now.Add(50 * time.Millisecond)
		for _, b := range budgets {
			b.now = func() time.Time { return now }
			if wait, err := b.consult(0, true); err != nil {
				t.Fatal(err)
			} else if wait == 0 {
				calls = append(calls, now)
			}
		}
	}
	const ports = 512 * 2 / 3
	for i := ports; i < len(calls); i++ {
		if span := calls[i].Sub(calls[i-ports]); span <= time.Minute {
			t.Fatalf("%d calls within %s leave users less than a third of the ports", ports+1, span)
		}
	}
	if len(calls) < 5*240 {
		t.Errorf("only %d calls in five minutes", len(calls))
	}
}

func TestAStuckSessionIsReopened(t *testing.T) {
	hung := filepath.Join(t.TempDir(), "hung")
	client := standIn(t, "pbs_tclsh", fmt.Sprintf(`[ -e %[1]s ] || { touch %[1]s; exec sleep 600; }
while read -r verb _; do case $verb in connect|alter) echo 'qstream 0';; esac; done`, hung))
	session, err := client.NewSession()
	testenv.Must(t, err)
	defer session.Close()
	session.limit = time.Second
	testenv.Equal(t, "the first result", ResultOf(session.Alter(t.Context(), "1", nil)), Unreachable)
	session.limit = time.Minute
	testenv.Must(t, session.Alter(t.Context(), "1", nil))
}

func TestIDsReachTclAsData(t *testing.T) {
	out := filepath.Join(t.TempDir(), "ids")
	client := standIn(t, "pbs_tclsh", fmt.Sprintf(`{ echo 'set pbs_errno 0; proc pbsconnect {} {}; proc pbsalterjob {id changes} { exec echo $id $changes >>%s }'; cat; } | %s`, out, testenv.Tool(t, "tclsh")))
	session, err := client.NewSession()
	testenv.Must(t, err)
	defer session.Close()
	for _, id := range []string{"12[].h", "[exit]", "{$x;"} {
		testenv.Must(t, session.Alter(t.Context(), id, []Setting{{"r", 3}}))
	}
	testenv.Equal(t, "what pbsalterjob got", testenv.Read(t, out), "12[].h {Resource_List r 3}\n[exit] {Resource_List r 3}\n{$x; {Resource_List r 3}\n")
}

func TestACallHasATimeLimit(t *testing.T) {
	err := standIn(t, "qstat", "sleep 600").call(context.Background(), 50*time.Millisecond, "", nil, "qstat", nil)
	if !errors.Is(err, errTimeLimit) {
		t.Errorf("got %v", err)
	}
}

func TestAServerOutOfReachIsNoRefusal(t *testing.T) {
	for script, want := range map[string]Result{
		"exit 113": Unreachable, "exit 110": Unreachable, "exit 101": Unreachable, "exit 104": Unreachable, "exit 160": Unreachable,
		"echo 'qalter: cannot connect to server h (errno=2)' >&2; exit 2": Unreachable,
		"exit 4": Refused, "exit 166": Refused,
	} {
		testenv.Equal(t, script, ResultOf(standIn(t, "qalter", script).Alter(t.Context(), "1", nil)), want)
	}
	// A session has the whole number, and this one's low byte is an errno.
	testenv.Equal(t, "a session's 15217", ResultOf(&exitError{Status: 15217}), Refused)
}

func TestRightsAreWhatTheServerSays(t *testing.T) {
	testenv.Must(t, standIn(t, "qmgr", "exit 170").CheckRights(t.Context()))
	if err := standIn(t, "qmgr", "exit 159").CheckRights(t.Context()); !errors.Is(err, ErrNoRights) {
		t.Errorf("without rights: %v", err)
	}
	if err := standIn(t, "qmgr", "exit 113").CheckRights(t.Context()); err == nil || errors.Is(err, ErrNoRights) {
		t.Errorf("out of reach: %v", err)
	}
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
		for _, members := range []string{`"Account_Name": %s,`, "\"Variable_List\": {\n\"X\": %s\n},", "\"Resource_List\": {\n\"note\": %s\n},"} {
			jobs, err := ReadListing(listingOf(listed("1", "ada", fmt.Sprintf(members, value)), listed("2", "bob", "")))
			testenv.Must(t, err)
			testenv.Equal(t, value, jobs, []job.Live{
				{ID: "1", User: "ada", Queue: "q", State: job.Queued}, {ID: "2", User: "bob", Queue: "q", State: job.Queued},
			})
		}
	}
}

func TestTheListingsOrderIsEachUsersOwn(t *testing.T) {
	jobs, err := ReadListing(listingOf(
		listed("11", "ada", ""), listed("2", "bob", ""), listed("3", "ada", ""), listed("1", "ada", ""), listed("12", "ada", `"Priority": 1,`),
	))
	testenv.Must(t, err)
	testenv.Equal(t, "bob's place", jobs[1].InPlaceOf, job.Submission{})
	jobs = slices.DeleteFunc(jobs, func(j job.Live) bool { return j.User == "bob" })
	slices.SortFunc(jobs, func(a, b job.Live) int { return job.CompareOwnOrder(&a, &b) })
	testenv.Equal(t, "ada's order", []string{jobs[0].ID, jobs[1].ID, jobs[2].ID, jobs[3].ID}, []string{"12", "11", "3", "1"})
}

func TestLimitsInBothStyles(t *testing.T) {
	settings, err := ReadSettings(`Max open servers: 49
Server pbs1
    max_run = [o:PBS_ALL=100]
    max_run = [u:PBS_GENERIC=40]
    max_run = [u:alice=30]
    max_run_res.walltime = [u:PBS_GENERIC=10:00:00]
    max_run_soft = [u:PBS_GENERIC=1]
    resources_available.lic = 2

Queue workq
    max_user_res.mem = 2kb
    max_group_run = 7
    started = True

Sched default
    scheduling = True
    sched_cycle_length = 00:05:00
    state = scheduling
`)
	testenv.Must(t, err)
	j := &job.Live{User: "alice", Group: "g", Queue: "workq", Resources: job.Amounts{{Name: "lic", Value: 1}, {Name: "mem", Value: 1024}}}
	var sizes []float64
	for _, demand := range settings.Rules().Demands(j) {
		sizes = append(sizes, demand.Size)
	}
	slices.Sort(sizes)
	testenv.Equal(t, "the sizes of alice's pools", sizes, []float64{2, 7, 30, 100, 2048})
	testenv.Equal(t, "schedulers", settings.SchedulerStates(), []Scheduler{
		{Name: "default", Enabled: true, InCycle: true, Iteration: 10 * time.Minute, CycleLimit: 5 * time.Minute},
	})
}
