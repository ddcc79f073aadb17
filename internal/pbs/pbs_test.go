package pbs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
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
	one := wire.Amounts{{Name: "ncpus", Value: 1}, {Name: "nodect", Value: 1}}
	testenv.Equal(t, "jobs", jobs, []wire.Job{
		{ID: "49.pbs1", User: "bob", Group: "groupB", Queue: "parked", State: wire.Queued, Created: 1798220240, Select: "1:ncpus=1", Resources: one},
		{ID: "68.pbs1", User: "bob", Group: "groupB", Queue: "workq", State: wire.Suspended, Created: 1798220320, Select: "1:ncpus=1", Resources: one},
	})
}

func TestOneOddJobDoesNotSpoilTheListing(t *testing.T) {
	for _, text := range listings(t, "json-cases/*") {
		jobs, err := ReadListing(strings.NewReader(text))
		if err != nil || len(jobs) != 1 || jobs[0].User != "alice" || jobs[0].State != wire.Held {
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
		for _, job := range jobs {
			if _, err := wire.Encode(job); err != nil || job.User == "" || job.State == "" || job.Subjobs < 0 {
				t.Fatalf("%+v, %v", job, err)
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
while read -r verb _; do case $verb in connect|ring) echo 'qstream 0';; esac; done`, hung))
	session, err := client.NewSession()
	testenv.Must(t, err)
	defer session.Close()
	session.limit = time.Second
	testenv.Equal(t, "the first result", ResultOf(session.Ring(t.Context(), "1")), Unreachable)
	session.limit = time.Minute
	testenv.Must(t, session.Ring(t.Context(), "1"))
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
	err := standIn(t, "qstat", "sleep 600").call(context.Background(), 50*time.Millisecond, Options{}, nil, "qstat", nil)
	if !errors.Is(err, errTimeLimit) {
		t.Errorf("got %v", err)
	}
}
