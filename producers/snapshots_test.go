package producers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// standIn is PBS's commands as scripts that answer from the files beside them.
type standIn struct {
	t   *testing.T
	bin string
}

func (p standIn) set(name, text string) { testenv.Write(p.t, filepath.Join(p.bin, name), text) }

// withPBS gives the site a server that wrote its logs, and has the jobs 49 (held), 50 (queued) and 51 (waiting).
func (s *site) withPBS() standIn {
	cfg := s.broker.Config
	cfg.PBS = config.PBS{Home: filepath.Dir(s.options.Logs), Exec: s.t.TempDir()}
	s.options.PBS = cfg.PBS
	s.options.Snapshots = config.Snapshots{Enabled: true, Interval: time.Hour}
	s.options.NewPBSClient = func() (*pbs.Client, error) { return pbs.New(pbs.OptionsOf(cfg)) }
	s.add("20261220", records(20, 1))

	const script = "#!/bin/sh\ncd \"${0%/*}\"\n"
	server := standIn{s.t, filepath.Join(cfg.PBS.Exec, "bin")}
	server.set("qstat", script+`[ -e down ] && exit 255; [ "$1" = -B ] && exec cat server; exec cat jobs`)
	server.set("qselect", script+`[ "$3" = -p ] || exec cat queued`)
	server.set("server", "Server: pbs1\n    query_other_jobs = True\n    restrict_res_to_release_on_suspend = ncpus\n")
	server.set("jobs", testenv.Read(s.t, testenv.Testdata("openpbs", "qstat", "held-waiting.after-line-153.json")))
	return server
}

func (s *site) snapshotCount() int {
	_, parts := s.notices()
	return len(parts)
}

func TestASnapshotHasTheServersJobsAndTheMarkBeforeIt(t *testing.T) {
	s := newSite(t)
	s.withPBS()
	testenv.Must(t, s.once())

	marks, parts := s.notices()
	testenv.Equal(t, "parts", len(parts), 1)
	var ids []string
	for _, j := range parts[0].Jobs {
		ids = append(ids, j.ID)
	}
	testenv.Equal(t, "jobs", ids, []string{"49.pbs1", "50.pbs1", "51.pbs1"})
	testenv.Equal(t, "part and parts", []int{parts[0].Part, parts[0].Parts}, []int{0, 1})
	testenv.Equal(t, "mark", parts[0].Mark, marks[0])
	testenv.Equal(t, "released", parts[0].ReleasedOnSuspend, []string{"ncpus"})
	testenv.Equal(t, "jobs counted", s.metric("snapshot_jobs"), 3)
}

func TestAListingThatWouldHideOtherUsersJobsIsNotSent(t *testing.T) {
	s := newSite(t)
	server := s.withPBS()
	server.set("server", "Server: pbs1\n    query_other_jobs = False\n")
	server.set("qmgr", "#!/bin/sh\nexit 159") // 15007, no permission
	testenv.Must(t, s.once())
	testenv.Equal(t, "snapshots", s.snapshotCount(), 0)
	testenv.Equal(t, "failures", s.metric("snapshot_failures_total"), 1)
	testenv.Contains(t, s.said.String(), "only this user's jobs")

	server.set("qmgr", "#!/bin/sh\nexit 170") // 15018, unknown queue
	testenv.Must(t, s.once())
	testenv.Equal(t, "an operator's snapshots", s.snapshotCount(), 1)
}

func TestAServerThatIsDownIsReportedOnceAndAskedUntilItIsBack(t *testing.T) {
	s := newSite(t)
	server := s.withPBS()
	server.set("down", "")
	s.options.Snapshots.Interval = time.Millisecond
	s.run()
	s.expect("the log", records(20, 1))
	testenv.Eventually(t, "two failures", func() bool { return s.metric("snapshot_failures_total") >= 2 })
	testenv.Equal(t, "snapshots", s.snapshotCount(), 0)

	testenv.Must(t, os.Remove(filepath.Join(server.bin, "down")))
	testenv.Eventually(t, "a snapshot", func() bool { return s.snapshotCount() > 0 })
	testenv.Equal(t, "warnings", s.said.count("cannot list the server's jobs"), 1)
	testenv.Equal(t, "recoveries", s.said.count("works again"), 1)
}

func TestAReleaseBringsTheNextSnapshotForward(t *testing.T) {
	s := newSite(t)
	server := s.withPBS()
	s.options.Priority.Enabled = true
	snapshots := newSnapshots(s.options, s.open().writer)
	snapshots.orderPoll = time.Millisecond
	_, err := snapshots.take(t.Context(), wire.Mark{})
	testenv.Must(t, err)
	testenv.Equal(t, "a failure of qselect is a change", snapshots.orderHasChanged(t.Context()), false)
	server.set("queued", "50.pbs1\n52.pbs1\n")
	testenv.Equal(t, "a submission is a change", snapshots.orderHasChanged(t.Context()), false)

	server.set("queued", "49.pbs1\n50.pbs1\n")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	testenv.Must(t, snapshots.awaitNext(ctx, 0))
}

func TestOnlyTheServerThatWroteTheLogsIsAsked(t *testing.T) {
	home := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	testenv.Must(t, os.Symlink(home, link))
	testenv.Must(t, os.Mkdir(home+"-copied", 0o755))
	local := config.PBS{Home: home}
	on := config.Snapshots{Enabled: true}
	alters, pretends := policy.Priority{Enabled: true}, policy.Priority{Enabled: true, DryRun: true}
	for name, c := range map[string]struct {
		options Options
		asked   bool
	}{
		"its folder, before it exists": {Options{Snapshots: on, PBS: local, Logs: local.AccountingDir()}, true},
		"a link into its home":         {Options{Snapshots: on, PBS: local, Logs: link}, true},
		"copied logs":                  {Options{Snapshots: on, PBS: local, Logs: home + "-copied"}, false},
		"a host without PBS":           {Options{Snapshots: on, Logs: "."}, false},
		"its jobs are altered":         {Options{Snapshots: on, Logs: link, Priority: alters}, true},
		"a dry run":                    {Options{Snapshots: on, Logs: link, Priority: pretends}, false},
		"snapshots are off":            {Options{PBS: local, Logs: link}, false},
	} {
		status, said := newTestStatus()
		c.options.Log = status.log
		c.options.NewPBSClient = func() (*pbs.Client, error) { return nil, errors.New("not installed") }
		testenv.Equal(t, name, newSnapshots(c.options, nil), nil)
		testenv.Equal(t, name, said.count("no snapshots") == 1, c.asked)
	}
}

func TestThePauseAfterAFailureSparesTheServerWithinLimits(t *testing.T) {
	seconds := func(n int) time.Duration { return time.Duration(n) * time.Second }
	for name, c := range map[string]struct{ took, backoff, interval, want int }{
		"a quick refusal":             {0, 3, 60, 3},
		"never beyond the interval":   {0, 3, 2, 2},
		"a slow one":                  {2, 3, 60, 38},
		"a very slow one":             {10, 3, 60, 60},
		"a server that hung for ages": {600, 3, 60, 1200},
	} {
		got := pauseAfterFailure(seconds(c.took), seconds(c.backoff), seconds(c.interval))
		testenv.Equal(t, name, got, seconds(c.want))
	}
}
