package verify

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// The index is compared in the acceptance tests, since that takes OpenSearch's aggregations.

// ended has the end of a job on a day of September 2026, at the hour that is its number.
func ended(day int, server string, jobs ...int) (text string) {
	for _, number := range jobs {
		end := time.Date(2026, 9, day, number, 0, 0, 0, time.UTC)
		text += fmt.Sprintf("%s;E;%d%02d.%s;user=ada ctime=1 start=%d end=%d Exit_status=0\n",
			end.Format("01/02/2006 15:04:05"), day, number, server, end.Unix()-60, end.Unix())
	}
	return text
}

type testSite struct {
	*kafkatest.Broker
	t *testing.T
}

// send puts a text in the raw topic as one file, and returns its id.
func (s testSite) send(name, text string, edition int) (id job.FileID) {
	path := testenv.Write(s.t, filepath.Join(s.t.TempDir(), name), text)
	_, err := logfile.Read(s.t.Context(), s.Logged.Logger(), []string{path}, nil, func(line *wire.Line) error {
		sent := *line
		sent.Source = s.Config.Source()
		sent.Timezone = "UTC"
		sent.File = line.File.Edition(edition)
		id = sent.File
		s.Write(s.RawRecord(&sent))
		return nil
	})
	testenv.Must(s.t, err)
	return id
}

func TestLogsAndRawTopic(t *testing.T) {
	t.Parallel()
	first, second := ended(1, "ours", 1, 2, 3), ended(2, "ours", 1, 2, 9)
	for name, c := range map[string]struct {
		sendSecond func(s testSite)
		says       []string
	}{
		"the same": {func(s testSite) { s.send("20260902", second, 0) }, []string{"agrees", "6 runs"}},
		"a day is lacking": {
			func(testSite) {},
			[]string{"has no line of 20260902", "2026-09-02: the raw topic lacks 3 runs", "qstream produce runs"},
		},
		"an end is lacking": {
			func(s testSite) { s.send("20260902", ended(2, "ours", 1, 2), 0) },
			[]string{"lacks lines of 20260902", "lacks 1 run of the logs: 209 (09:00:00)"},
		},
		"a line differs": {
			func(s testSite) { s.send("20260902", ended(2, "ours", 1, 3, 9), 0) },
			[]string{"1 run not in the logs: 203", "produce --again 20260902", "forget 20260902T010000-"},
		},
		"an earlier edition": {func(s testSite) {
			s.send("20260902", ended(2, "ours", 1, 2, 4), 0)
			s.send("20260902", second, 1)
		}, []string{"before an edit", "1 run not in the logs: 204"}},
		"a forgotten edition": {func(s testSite) {
			old := s.send("20260902", ended(2, "ours", 1, 2, 4), 0)
			s.send("20260902", second, 1)
			s.Write(s.RawRecord(wire.Amendment{Forget: []job.FileID{old}}.Line(s.Config.Source())))
		}, []string{"agrees"}},
		"a log that is no longer at hand": {func(s testSite) {
			s.send("20260902", second, 0)
			s.send("20260903", ended(3, "earlier-name", 1), 0)
		}, []string{"agrees", "7 runs"}},
		"another server": {func(s testSite) {
			s.send("20260902", second, 0)
			s.send("20260902", ended(2, "it's$(x)", 4, 5), 0)
		}, []string{"not among the logs", `forget --server 'it'\''s$(x)' --cluster`}},
		"another server of the same name": {func(s testSite) {
			s.send("20260902", second, 0)
			s.send("20260902", ended(2, "ours", 4, 5), 0)
		}, []string{"forget 20260902T040000-"}},
		"more than the log at hand": {
			func(s testSite) { s.send("20260902", second+ended(2, "ours", 10), 0) },
			[]string{"agrees", "ends before what was sent"},
		},
		"a concatenation": {func(s testSite) { s.send("september", first+second, 0) }, []string{"agrees"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := testSite{kafkatest.Start(t), t}
			logs := t.TempDir()
			testenv.Must(t, os.WriteFile(filepath.Join(logs, "20260901"), []byte(first), 0o644))
			testenv.Must(t, os.WriteFile(filepath.Join(logs, "20260902"), []byte(second+"09/02/2026 1"), 0o644))
			s.send("20260901", first, 0)
			c.sendSecond(s)

			var stdout strings.Builder
			err := Run(t.Context(), Site{
				Source: s.Config.Source(), Logs: logs, Zone: time.UTC, Bus: s.Bus,
				Log: slog.New(slog.DiscardHandler), Stdout: &stdout,
			})
			testenv.Contains(t, stdout.String(), c.says...)
			testenv.Equal(t, "it succeeds", err == nil, c.says[0] == "agrees")
		})
	}
}
