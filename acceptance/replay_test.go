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

// dearerPrices doubles the price of one instance type.
var dearerPrices = strings.Replace(simulate.Prices, "c6i.8xlarge,1.36", "c6i.8xlarge,2.72", 1)

// audit ends jobs and counts the documents in a loop, until the function that it returns is called.
// No count may fail, or be more than have ended. How old a missing run can be is a speed, and so is only reported.
func (m *simulation) audit() (stop func()) {
	t := m.site.t
	ctx, cancel := context.WithCancel(t.Context())
	indexed := int(m.Runs())
	var mu sync.Mutex
	ends := make([]time.Time, indexed) // when each run ended
	var loops sync.WaitGroup
	loops.Go(func() {
		for ctx.Err() == nil {
			mu.Lock()
			m.write(0, 1)
			for len(ends) < int(m.Runs()) {
				ends = append(ends, time.Now())
			}
			mu.Unlock()
			time.Sleep(50 * time.Millisecond)
		}
	})
	loops.Go(func() {
		var oldest time.Duration
		queries := 0
		for ctx.Err() == nil {
			asked := time.Now()
			count, err := m.site.tryCount("")
			queries++
			mu.Lock()
			if err != nil || count > len(ends) || count < indexed {
				t.Errorf("a count of %d with %d runs ended, %d of them before the replay: %v",
					count, len(ends), indexed, err)
			} else if count < len(ends) {
				oldest = max(oldest, asked.Sub(ends[count]))
			}
			mu.Unlock()
			time.Sleep(20 * time.Millisecond)
		}
		t.Logf("in %d counts, the oldest missing run had ended %s before", queries, oldest.Round(time.Millisecond))
	})
	stop = func() {
		cancel()
		loops.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (s *site) totalCost(query string) float64 {
	var answer struct {
		Aggregations struct{ USD struct{ Value float64 } }
	}
	body := `{"query":` + query + `,"aggs":{"usd":{"sum":{"field":"cost"}}}}`
	s.search(http.MethodPost, "/"+s.alias()+"/_search?size=0", body, &answer)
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
		s.file("prices.csv", dearerPrices)
		time.Sleep(1500 * time.Millisecond)
	}
	altered := s.count(term("instance_types", "c6i.8xlarge"))
	changes := fmt.Sprintf("0 added, 0 removed, %d altered", altered)
	testenv.Contains(t, s.run("replay", "--dry-run"), changes, fmt.Sprintf("from $%.2f to", oldCost))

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
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for range scale.replayKills {
		killed := s.start("replay")
		longest := took + 5*time.Second // it may first wait for the last one's lease
		time.Sleep(time.Duration(random.Int64N(int64(longest))))
		killed.kill()
	}
	s.run("replay")
	stop()
	s.awaitCount(int(cluster.Runs()))
	testenv.Must(t, s.checkIndex())

	unpriced := s.with("prices", "").start("replay", "--force")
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
	swap := make(chan string)
	proceed := make(chan struct{})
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
	for _, step := range []map[int]string{
		{2: parts[2], 4: parts[4]},
		{3: parts[3]},
		{1: stalled},
		{0: parts[0], 1: parts[1]},
	} {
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
