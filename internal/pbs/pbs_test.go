package pbs

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func standIn(t *testing.T, command, script string) *Client {
	cfg := config.Default()
	cfg.PBS.Exec = t.TempDir()
	testenv.Write(t, filepath.Join(cfg.PBS.Exec, "bin", command), "#!/bin/sh\n"+script)
	client, err := New(OptionsOf(cfg))
	testenv.Must(t, err)
	return client
}

func TestQaltersRecordedFailuresAreSorted(t *testing.T) {
	transcript := testenv.Read(t, testenv.Testdata("openpbs", "qalter-transcript.txt"))
	for message, want := range map[string]Result{
		"Unknown Job Id": Gone, "Job has finished": Gone,
		"Cannot modify attribute while job running": Started, "Request invalid for state": Started,
		"Cannot set attribute": NotAllowed, "Unauthorized Request": NotAllowed,
		"Unknown resource": NoResource, "Invalid request": Refused,
	} {
		status := regexp.MustCompile(`qalter: ` + message + `.*\n  exit=(\d+)`).FindStringSubmatch(transcript)[1]
		err := standIn(t, "qalter", "exit "+status).Alter(t.Context(), "1.pbs1", nil)
		testenv.Equal(t, message, ResultOf(err), want)
	}
}

func TestOnlyThisServersIDsPass(t *testing.T) {
	for id, want := range map[string]bool{
		"12": true, "12.pbs1": true, "12[].pbs1": true, "12.PBS1.example.org": true,
		"-l": false, "12.other": false, "12.pbs1@other": false, "12[3].pbs1": false,
		"12.pbs1 13": false, "12.pbs1\n": false, "R9.pbs1": false, "": false, "1[exit]": false,
	} {
		testenv.Equal(t, id, CheckID(id, "pbs1.example.org") == nil, want)
	}
}

func TestProcessesShareOneBudget(t *testing.T) {
	cfg := config.Default()
	cfg.StateDir = config.Path(t.TempDir())
	now := time.Unix(1e9, 0)
	budgets := []*budget{newBudget(OptionsOf(cfg)), newBudget(OptionsOf(cfg))}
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

func TestACallHasATimeout(t *testing.T) {
	err := standIn(t, "qstat", "sleep 600").call(context.Background(), 50*time.Millisecond, "", nil, "qstat", nil)
	if !errors.Is(err, errTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestAServerOutOfReachIsNoRefusal(t *testing.T) {
	for script, want := range map[string]Result{
		"exit 113": Unreachable, "exit 110": Unreachable, "exit 101": Unreachable,
		"exit 104": Unreachable, "exit 160": Unreachable,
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

func TestACommandGetsNoneOfOurVariables(t *testing.T) {
	t.Setenv("QSTREAM_OPENSEARCH_PASSWORD", "secret")
	output, err := standIn(t, "qstat", `echo "$QSTREAM_OPENSEARCH_PASSWORD|$TZ"`).Run(t.Context(), "qstat")
	testenv.Must(t, err)
	testenv.Equal(t, "variables", string(output), "|UTC\n")
}

func TestATroubleIsLeftForAnotherProcessToFind(t *testing.T) {
	options := Options{Exec: t.TempDir(), StateDir: t.TempDir()}
	sink := &Client{budget: newBudget(options)}
	doctor := &Client{budget: newBudget(options)}
	for range 2 {
		testenv.Must(t, sink.Note(BudgetShort))
	}
	_, isShort := doctor.Noted(BudgetShort)
	_, isRefused := doctor.Noted(AllRefused)
	testenv.Equal(t, "short and refused", []bool{isShort, isRefused}, []bool{true, false})
}

func TestACommandLineCanBePastedIntoAShell(t *testing.T) {
	line := CommandLine("qalter", "-l", "r=1,o=2", "1[].h", "it's", "")
	testenv.Equal(t, "line", line, `qalter -l r=1,o=2 '1[].h' 'it'\''s' ''`)
}
