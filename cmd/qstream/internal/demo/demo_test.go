package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func newCluster(t *testing.T) *Cluster {
	c, err := New(t.TempDir())
	testenv.Must(t, err)
	return c
}

func readLog(t *testing.T, c *Cluster) string {
	folder := string(c.Config(config.Default()).Logs)
	days, err := os.ReadDir(folder)
	testenv.Must(t, err)
	var log strings.Builder
	for _, day := range days {
		log.WriteString(testenv.Read(t, filepath.Join(folder, day.Name())))
	}
	return log.String()
}

func TestItBeginsWithAWeekOfLogsAndTouchesNoSite(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	began, err := time.Parse("01/02/2006", readLog(t, c)[:10])
	testenv.Must(t, err)
	testenv.Equal(t, "the log is over a week old", time.Since(began) > 7*24*time.Hour, true)

	cfg := c.Config(config.Default())
	testenv.Contains(t, testenv.Read(t, string(cfg.Prices)), "instance_type,usd_per_hour")
	testenv.Equal(t, "alters are only printed", cfg.Priority.Enabled && cfg.Priority.DryRun, true)
	testenv.Equal(t, "PBS is asked for its jobs", cfg.Snapshots.Enabled, false)
	testenv.Equal(t, "services", strings.Join(cfg.Brokers, "")+cfg.OpenSearch.URL, "")
}

func TestTheJobThatACommandPutsFirstStartsNext(t *testing.T) {
	t.Parallel()
	for kind, id := range map[string]string{"job": `\d+\.pbs1`, "array": `\d+\[\]\.pbs1`} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			noon := time.Date(2026, 9, 1, 12, 0, 0, 0, time.UTC) // the cluster's load depends on the hour
			c, err := newAt(t.TempDir(), noon)
			testenv.Must(t, err)
			// Within minutes the queue is full, and a job that has just been submitted is far from its turn.
			testenv.Must(t, c.advance(noon.Add(5*time.Minute)))
			queued := regexp.MustCompile(`;Q;(` + id + `);`)
			var newest []string
			for newest == nil {
				record, _ := c.simulated.Next()
				newest = queued.FindStringSubmatch(string(record.Line))
			}

			_, err = fmt.Fprintf(c, "qalter -l jobs_running=3 '%s'\n", newest[1])
			testenv.Must(t, err)
			testenv.Must(t, c.log.Flush())
			testenv.Contains(t, readLog(t, c), ";a;"+newest[1]+";Resource_List.jobs_running=3\n")
			var line string
			for !strings.Contains(line, ";S;") {
				record, _ := c.simulated.Next()
				line = string(record.Line)
			}
			testenv.Contains(t, line, ";S;"+newest[1]+";")
		})
	}
}

func TestAJobThatHasGoneIsNoErrorButAnUnknownCommandIs(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	_, err := fmt.Fprintln(c, "qalter -l jobs_running=0 1.pbs1")
	testenv.Must(t, err)
	_, err = fmt.Fprintln(c, "qdel 1.pbs1")
	testenv.Contains(t, fmt.Sprint(err), "does not know the command")
}

func TestTheLogGrowsUntilTheContextEnds(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	before := len(readLog(t, c))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- c.Run(ctx) }()
	testenv.Eventually(t, "a new record", func() bool { return len(readLog(t, c)) > before })
	stop()
	testenv.Must(t, <-ended)
}
