package acceptance_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

var dearer = strings.Replace(simulate.Prices, "c6i.8xlarge,1.36", "c6i.8xlarge,2.72", 1)

// audit ends jobs and counts the documents in a loop, until the function that it returns is called.
// No count may fail, or be more than have ended. How old a missing run can be is a speed, and so is only reported.
func (m *simulation) audit() (stop func()) {
	t := m.site.t
	ctx, cancel := context.WithCancel(t.Context())
	var mu sync.Mutex
	ends, indexed := make([]time.Time, m.Runs()), int(m.Runs())
	var loops sync.WaitGroup
	loops.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			mu.Lock()
			for m.write(0, 1); len(ends) < int(m.Runs()); {
				ends = append(ends, time.Now())
			}
			mu.Unlock()
		}
	})
	loops.Go(func() {
		var oldest time.Duration
		queries := 0
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			asked := time.Now()
			count, err := m.site.tryCount("")
			mu.Lock()
			if queries++; err != nil || count > len(ends) || count < indexed {
				t.Errorf("a count of %d with %d runs ended, %d of them before the replay: %v", count, len(ends), indexed, err)
			} else if count < len(ends) {
				oldest = max(oldest, asked.Sub(ends[count]))
			}
			mu.Unlock()
		}
		t.Logf("in %d counts, the oldest missing run had ended %s before", queries, oldest.Round(time.Millisecond))
	})
	stop = func() { cancel(); loops.Wait() }
	t.Cleanup(stop)
	return stop
}

func (s *site) totalCost(query string) float64 {
	var answer struct {
		Aggregations struct{ USD struct{ Value float64 } }
	}
	s.search(http.MethodPost, "/"+s.alias()+"/_search?size=0", `{"query":`+query+`,"aggs":{"usd":{"sum":{"field":"cost"}}}}`, &answer)
	return math.Round(answer.Aggregations.USD.Value*100) / 100
}

func TestReplayWhileJobsEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	cluster := s.simulate(simulate.Options{Seed: 1})
	cluster.write(0, scale.replayRuns)
	s.run("run", "--once")
	oldRuns := fmt.Sprintf(`{"range":{"seq":{"lt":%d}}}`, cluster.Records())
	oldCost := s.totalCost(oldRuns)
	live := s.start("run")
	live.awaitSaying("following")
	for !strings.Contains(live.stderr.String(), "reloaded the price book") {
		s.file("prices.csv", dearer)
		time.Sleep(1500 * time.Millisecond)
	}
	altered := s.count(term("instance_types", "c6i.8xlarge"))
	testenv.Contains(t, s.run("replay", "--dry-run"), fmt.Sprintf("0 added, 0 removed, %d altered", altered), fmt.Sprintf("from $%.2f to", oldCost))

	stop := cluster.audit()
	began := time.Now()
	s.run("replay")
	took := time.Since(began)
	stop()
	s.awaitCount(int(cluster.Runs()))
	testenv.Must(t, s.checkIndex())

	stop = cluster.audit()
	s.run("replay", "--rollback")
	testenv.Equal(t, "the old runs' cost after a rollback", s.totalCost(oldRuns), oldCost)
	dice := rand.New(rand.NewPCG(*faultSeed, 0))
	for range scale.replayKills {
		killed := s.start("replay")
		time.Sleep(time.Duration(dice.Int64N(int64(took + 5*time.Second)))) // it may first wait for the last one's lease
		killed.kill()
	}
	s.run("replay")
	stop()
	s.awaitCount(int(cluster.Runs()))
	testenv.Must(t, s.checkIndex())

	unpriced := s.with("prices", "").start("replay")
	testenv.Contains(t, unpriced.expect(0), "Its runs cost $0.00", "Before, they cost")
	testenv.Contains(t, unpriced.stderr.String(), "more runs are unpriced than before")
	testenv.Contains(t, s.run("replay", "--prune"), "Deleted qstream_jobs_")
	var indices map[string]any
	s.search(http.MethodGet, "/qstream_jobs_"+s.cluster+"*/_alias", "", &indices)
	testenv.Equal(t, "indices after pruning", len(indices), 2)
	live.stop()
}

func TestAReplayKilledAtItsSwapLosesNoRun(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	s.writeLog("20261225", ended(1, "jobname=a"))
	s.start("run")
	s.awaitCount(1)
	swap, proceed := make(chan string), make(chan struct{})
	var held atomic.Bool
	proxy := s.proxy(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/_aliases" || held.Swap(true) {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		swap <- string(body)
		<-proceed
		return true
	})
	proxy.Start()
	defer close(proceed)
	replay := s.with("opensearch", proxy.URL).start("replay")
	actions := <-swap
	testenv.Contains(t, s.fail(1, "replay"), "another replay of this cluster is running")
	s.appendLog("20261225", ended(2, "jobname=b"))
	s.awaitCount(2)
	replay.kill()
	s.search(http.MethodPost, "/_aliases", actions, nil)
	s.awaitCount(2)
}

func TestReplayRestoresALostIndexAndRefusesToLoseRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	s.writeLog("20261225", lifecycle(t))
	s.run("run", "--once")
	s.search(http.MethodDelete, "/qstream_jobs_"+s.cluster+"*", "", nil)
	testenv.Must(t, os.RemoveAll(s.logs))
	s.run("replay")
	testenv.Must(t, s.with("logs", testenv.Testdata("openpbs", "lifecycle")).checkIndex())

	s.search(http.MethodPut, "/"+s.alias()+"/_doc/elsewhere", `{"cost":5}`, nil)
	testenv.Contains(t, s.run("replay", "--dry-run"), "0 added, 1 removed, 0 altered", "(-5.00)")
	testenv.Contains(t, s.fail(1, "replay"), "has 105 runs and the old one 106", "--force")
	testenv.Equal(t, "documents after the refusal", s.count(""), 106)
	s.run("replay", "--force")
	testenv.Equal(t, "documents", s.count(""), 105)
}

func TestReplayPutsRestoredLogsInOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	cluster := s.simulate(simulate.Options{Seed: 1})
	cluster.write(3000, 0)
	files, _ := filepath.Glob(filepath.Join(s.logs, "*"))
	var log string
	for _, file := range files {
		log += testenv.Read(t, file)
		testenv.Must(t, os.Remove(file))
	}
	// Five files, so that many runs begin in one and end in another.
	var parts []string
	for lines := range slices.Chunk(slices.Collect(strings.Lines(log)), 601) {
		parts = append(parts, strings.Join(lines, ""))
	}
	name := func(i int) string { return fmt.Sprint("2026010", i+1) }
	stalled := parts[1][:strings.LastIndex(parts[1], " end=")+10]
	for _, step := range []map[int]string{{2: parts[2], 4: parts[4]}, {3: parts[3]}, {1: stalled}, {0: parts[0], 1: parts[1]}} {
		for i, text := range step {
			s.writeLog(name(i), text)
		}
		s.run("run", "--once")
	}
	if s.checkIndex() == nil {
		t.Error("the order made no difference, so this shows nothing")
	}
	s.run("replay", "--force")
	testenv.Must(t, s.checkIndex())
	testenv.Equal(t, "the report", s.run("report", "--by", "outcome"), s.run("report", "--by", "outcome", s.logs))
}

func TestAdoptingEDHsIndex(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"edh_jobs_%s_openpbs-default", "edh_jobs_openpbs-default_%s"} {
		s := newSite(t).onServices().set("prices", testenv.Testdata("edh", "prices.csv"))
		name = fmt.Sprintf(name, s.cluster)
		documents := strings.SplitAfter(strings.ReplaceAll(testenv.Read(t, testenv.Testdata("edh", "documents.jsonl")), `"my-cluster"`, `"`+s.cluster+`"`), "\n")[:20]
		// EDH indexes a job again when its look-up fails.
		s.search(http.MethodPost, "/"+name+"/_bulk?refresh=true", "{\"index\":{}}\n"+strings.Join(append(documents, documents[0]), "{\"index\":{}}\n"), nil)
		lines := strings.SplitAfter(testenv.Read(t, testenv.Testdata("edh", "accounting.log")), "\n")
		s.writeLog("20260824", strings.Join(lines[len(lines)-11:], ""))
		s.with("opensearch", "").run("run", "--once")

		testenv.Contains(t, s.fail(1, "replay"), "--adopt")
		testenv.Contains(t, s.run("replay", "--adopt", "--dry-run"), "cron job must be stopped", "21 documents", "Nothing was changed")
		testenv.Equal(t, "documents after a dry run", s.count(""), 21)
		testenv.Contains(t, s.fail(1, "replay", "--adopt", "--scheduler", "default"), "not named for the scheduler default")
		s.search(http.MethodPut, "/"+name+"/_doc/odd?refresh=true", `{"user":"ada"}`, nil)
		testenv.Contains(t, s.fail(1, "replay", "--adopt"), "1 documents would leave", "nothing was changed")
		s.search(http.MethodDelete, "/"+name+"/_doc/odd?refresh=true", "", nil)
		s.run("replay", "--adopt")
		for range 2 {
			testenv.Equal(t, "all documents, and EDH's", []int{s.count(""), s.count(term("price_source", "edh"))}, []int{20, 10})
			s.run("replay")
		}
		testenv.Equal(t, "job 17, which only EDH knows", s.count(`{"query":{"bool":{"filter":[{"term":{"edh_application.keyword":"lsdyna"}},{"term":{"job_id":"17"}},{"term":{"mem_kb":4863154}},{"term":{"cost":0.008969290123456791}}]}}}`), 1)
		var kept struct{ Count int }
		s.search(http.MethodGet, "/qstream_adopted_"+name+"-*/_count", "", &kept)
		testenv.Equal(t, "documents in the copy", kept.Count, 21)

		// Logs that turn up later win too.
		s.writeLog("20260823", strings.Join(lines[:len(lines)-11], ""))
		s.run("run", "--once")
		s.run("replay")
		testenv.Equal(t, "with all logs", []int{s.count(""), s.count(term("price_source", "edh"))}, []int{20, 0})
		testenv.Contains(t, s.run("report", "--by", "price_source", "--format", "csv"), "(total),20,")
	}
}
