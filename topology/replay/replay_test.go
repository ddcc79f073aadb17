package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAReplayPricesAgainAndARollbackKeepsTheOldPrices(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce(ended(1), ended(2))
		testenv.Contains(t, s.replay(Options{}), "now serves 2 runs", "before, it had 0", "cost $5.76, and 0 are")
		testenv.Contains(t, s.fail(Options{Rollback: true}), "there is no previous index")
		first := s.Catalog().Serving

		s.broker.Config.Prices = ""
		testenv.Contains(t, s.replay(Options{Force: true}),
			first+" is kept", "Its runs cost $0.00, and 2 are unpriced", "Before, they cost $5.76, and 0 were")
		testenv.Contains(t, s.log.String(), "more runs are unpriced than before", "runs=2")
		second := s.Catalog().Serving

		s.produce(ended(3))
		s.replay(Options{Rollback: true, Force: true})
		testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{Serving: first, Older: []string{second}})
		testenv.Equal(t, "costs", s.served("cost"), map[string]string{"1": "2.88", "2": "2.88", "3": ""})
		testenv.Contains(t, string(s.Do(http.MethodGet, "/"+first+"/_settings", "")), `"refresh_interval":"500ms"`)
	})
}

func TestAReplayThatWouldLoseRunsNeedsForce(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		testenv.Contains(t, s.fail(Options{}), "the raw topic has no runs of "+s.Source.String())
		s.produce(ended(1))
		s.replay(Options{})
		before := s.Catalog()
		s.Put(s.alias, "elsewhere", `{"job_id":"9"}`)

		testenv.Contains(t, s.fail(Options{}), "the new index has 1 runs and the old one 2", "--force")
		testenv.Equal(t, "the catalog, with nothing unfinished", s.Catalog(), before)
		s.replay(Options{Force: true})
		testenv.Equal(t, "jobs", s.jobIDs(), []string{"1"})
	})
}

// The first release stored a run again, under its end's own id, if that came long after a guess.
func TestToStoreADoubledRunOnceIsNoLoss(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce("08/24/2026 13:00:00;S;1.h;user=ada ctime=1787570000 start=1787576400 ", "08/24/2026 13:30:00;A;1.h;")
		s.replay(Options{})
		endsID := job.RunID(s.Source, "1.h", job.Attempt{Created: "1787570000", Start: "1787576400", Count: "1"})
		s.Put(s.alias, endsID, `{"job_id":"1"}`)
		s.produce(ended(1) + " run_count=1")

		s.replay(Options{})
		testenv.Equal(t, "documents", len(s.Documents(s.alias)), 1)
		testenv.Equal(t, "outcomes", s.served("outcome"), map[string]string{"1": "completed"})
	})
}

func TestRunsThatEndDuringAReplayAreInTheNewIndex(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"_bulk", "_aliases"} {
		s := newSite(t, opensearchtest.Start(t))
		s.produce(ended(1))
		s.Once(moment, func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
			s.produce(ended(2))
			backend.ServeHTTP(w, r)
		})
		s.replay(Options{})
		testenv.Equal(t, "jobs after one ended at "+moment, s.jobIDs(), []string{"1", "2"})
	}
}

func TestAnIndexThatTheSinkCreatesMeanwhileBecomesThePreviousOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	sinks := "qstream_jobs_" + s.Source.Cluster + "_openpbs-default-1"
	stamp := fmt.Sprintf(`{"qstream":{"cluster":%q,"scheduler":"openpbs-default"}}`, s.Source.Cluster)
	s.Once("_bulk", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		s.Do(http.MethodPut, "/"+sinks, fmt.Sprintf(`{"aliases":{%q:{}},"mappings":{"_meta":%s}}`, s.alias, stamp))
		backend.ServeHTTP(w, r)
	})
	s.replay(Options{})
	testenv.Equal(t, "the previous index", s.Catalog().Previous, sinks)
}

func TestASwapWhoseAnswerIsLostIsASuccessAndOneThatIsRefusedIsNot(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce(ended(1))
		s.Once("_aliases", opensearchtest.Answer(http.StatusBadRequest, "no"))
		testenv.Contains(t, s.fail(Options{}), "swapping the new index in")
		s.Once("_aliases", opensearchtest.LoseAnswer)
		testenv.Contains(t, s.replay(Options{}), "now serves 1 runs")
	})
}

func TestAFailureAfterTheSwapLeavesTheNewIndexServing(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	s.Once("_aliases", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		s.Once("_refresh", opensearchtest.Answer(http.StatusBadRequest, "no"))
		backend.ServeHTTP(w, r)
	})
	testenv.Contains(t, s.fail(Options{}), "the new index serves, but may lack")
	testenv.Equal(t, "jobs", s.jobIDs(), []string{"1"})
}

func TestASumThatFailsIsOnlyWarnedOf(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	s.Once("_search", opensearchtest.Answer(http.StatusBadRequest, "no"))
	s.replay(Options{})
	testenv.Contains(t, s.log.String(), "its cost could not be summed")
}

func TestAWriteThatFailsFailsTheReplayAndARefusalIsLogged(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1), ended(2))
	s.Once("_bulk", opensearchtest.Answer(http.StatusUnauthorized, ""))
	testenv.Contains(t, s.fail(Options{}), "refused this user")

	refusal := `{"create":{"status":400,"error":{"type":"mapper_parsing_exception"}}}`
	s.Once("_bulk", opensearchtest.Answer(http.StatusOK, `{"items":[`+refusal+`,{"create":{"status":429}}]}`))
	s.replay(Options{})
	testenv.Contains(t, s.log.String(), "a document was not indexed", "mapper_parsing_exception")
}

func TestPruningKeepsTheServingIndexAndThePreviousOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	testenv.Contains(t, s.replay(Options{Prune: true}), "Nothing to prune.")
	s.produce(ended(1))
	_, err := s.Client.CreateBuilding(t.Context(), s.Source)
	testenv.Must(t, err)
	for range 3 {
		s.replay(Options{})
	}
	testenv.Equal(t, "what a killed replay left", s.Catalog().Unfinished, nil)
	unfinished, err := s.Client.CreateBuilding(t.Context(), s.Source)
	testenv.Must(t, err)
	before := s.Catalog()

	output := s.replay(Options{Prune: true, DryRun: true})
	testenv.Equal(t, "a dry run", output, "Would delete "+before.Older[0]+".\nWould delete "+unfinished+".\n")
	testenv.Equal(t, "the catalog after it", s.Catalog(), before)
	testenv.Contains(t, s.replay(Options{Prune: true}), "Deleted "+before.Older[0])
	testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{Serving: before.Serving, Previous: before.Previous})
}

func TestAStopBeforeTheSwapLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	ctx, stop := context.WithCancel(t.Context())
	s.Once("_bulk", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		stop()
		backend.ServeHTTP(w, r)
	})
	_, err := s.try(ctx, Options{})
	testenv.Equal(t, "stopped", errors.Is(err, context.Canceled), true)
	testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{})
	lease, err := s.Client.ReadLease(t.Context(), s.alias)
	testenv.Must(t, err)
	testenv.Equal(t, "the lease is free", lease.IsFree(), true)
}

func TestAStopAfterTheSwapStillAddsTheLastRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	ctx, stop := context.WithCancel(t.Context())
	s.Once("_aliases", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		s.produce(ended(2))
		backend.ServeHTTP(w, r)
		stop()
	})
	_, err := s.try(ctx, Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "jobs", s.jobIDs(), []string{"1", "2"})
}
