package opensearch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

// site is a sink's surroundings.
type site struct {
	*opensearchtest.Server
	t       *testing.T
	broker  *kafkatest.Broker
	log     kafkatest.Log
	metrics *prometheus.Registry
	checks  *selfcheck.Monitor
}

func newSite(t *testing.T, server *opensearchtest.Server) *site {
	return &site{Server: server, t: t, broker: kafkatest.Start(t)}
}

func (s *site) options() Options {
	s.metrics = prometheus.NewRegistry()
	s.checks = selfcheck.New(s.Source, s.log.Logger(), prometheus.NewRegistry(), &health.Registry{})
	return Options{
		Bus: s.broker.Bus, OpenSearch: s.Config, Log: s.log.Logger(),
		Metrics: s.metrics, Health: &health.Registry{}, Checks: s.checks,
	}
}

func (s *site) start() *kafkatest.Task {
	options := s.options()
	return kafkatest.Go(s.t, func(ctx context.Context) error { return Run(ctx, options) })
}

func (s *site) send(runID, text string) {
	s.broker.Write(s.broker.Record(kafka.Jobs, s.Source, runID, []byte(text)))
}

func (s *site) committed() int64 {
	next, err := s.broker.Committed(s.t.Context(), kafka.Indexers, kafka.Jobs, 0)
	testenv.Must(s.t, err)
	return next
}

func (s *site) awaitCommit(next int64) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint("the commit of ", next), func() bool { return s.committed() == next })
}

func (s *site) indexed() []string {
	return slices.Sorted(maps.Keys(s.Documents(opensearch.Alias(s.Source))))
}

func (s *site) counted() map[string]float64 {
	families, err := s.metrics.Gather()
	testenv.Must(s.t, err)
	counts := map[string]float64{}
	for _, metric := range families[0].GetMetric() {
		counts[metric.GetLabel()[0].GetValue()] = metric.GetCounter().GetValue()
	}
	return counts
}

func TestEachSourcesRunsGoToAnIndexOfItsOwnAndARepeatChangesNothing(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		other := job.Source{Cluster: s.Source.Cluster, Scheduler: "other"}
		s.send("a", `{"cost":1}`)
		s.broker.Write(s.broker.Record(kafka.Jobs, other, "b", []byte(`{}`)))
		s.send("a", `{"cost":2}`)
		s.start()
		s.awaitCommit(3)
		testenv.Equal(t, "ours", s.Documents(opensearch.Alias(s.Source)), map[string]string{"a": `{"cost":1}`})
		testenv.Equal(t, "the other's", s.Documents(opensearch.Alias(other)), map[string]string{"b": `{}`})
	})
}

func TestWhatCannotBeIndexedGoesToTheRejectsAndTheRestGoesOn(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		s.send("", `{"seq":1}`)
		s.send(strings.Repeat("x", 65), `{"seq":2}`)
		s.send("lines", "{\n"+`"seq":3}`)
		s.broker.Write(s.broker.Record(kafka.Jobs, job.Source{Cluster: "../x"}, "source", []byte(`{"seq":4}`)))
		s.send("list", `[5]`)
		s.send("mapping", `{"cost":"much","seq":6,"Seq":7}`)
		s.send("good", `{}`)
		s.start()
		s.awaitCommit(7)

		reasons := map[int64]string{}
		for _, record := range s.broker.ReadAll(kafka.Rejects) {
			var reject schemas.Reject
			testenv.Must(t, json.Unmarshal(record.Value, &reject))
			testenv.Equal(t, "the stage", reject.Stage, "opensearch")
			reasons[reject.Seq] = reject.Reason
		}
		for seq := range int64(5) {
			testenv.Contains(t, reasons[seq], "not a job document")
		}
		testenv.Contains(t, reasons[6], "mapper_parsing_exception")
		testenv.Equal(t, "indexed", s.indexed(), []string{"good"})
		testenv.Equal(t, "the metric", s.counted(), map[string]float64{"stored": 1, "rejected": 6})
	})
}

func TestARunIsNotCommittedUntilOpenSearchHasIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.send("a", `{}`)
	sink := s.start()
	s.awaitCommit(1)
	s.Once("_bulk", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s.Intercept(opensearchtest.Answer(http.StatusServiceUnavailable, ""))
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	s.send("b", `{}`)
	testenv.Eventually(t, "a retry", func() bool { return strings.Contains(s.log.String(), "writing to OpenSearch") })
	testenv.Equal(t, "the end", sink.Stop(), context.Canceled)
	testenv.Equal(t, "committed in the outage", s.committed(), 1)

	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) { backend.ServeHTTP(w, r) })
	s.start()
	s.awaitCommit(2)
	testenv.Equal(t, "indexed", s.indexed(), []string{"a", "b"})
	testenv.Equal(t, "stored since the restart", s.counted()["stored"], 1)
}

func TestTheLastRunsAreWrittenAgainAfterASwap(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		s.send("a", `{}`)
		s.start()
		s.awaitCommit(1)
		empty, err := s.Client.CreateBuilding(t.Context(), s.Source)
		testenv.Must(t, err)
		testenv.Must(t, s.Client.Swap(t.Context(), s.Source, s.Catalog(), empty))
		testenv.Eventually(t, "the run in the new index", func() bool { return len(s.Documents(empty)) == 1 })
	})
}

func TestAnIndexThatAnotherProcessCreatesFirstIsUsed(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	quicker := "qstream_jobs_" + s.Source.Cluster + "_openpbs-default-1"
	s.Once("_openpbs-default-2", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		s.Do(http.MethodPut, "/"+quicker, fmt.Sprintf(`{"aliases":{%q:{}}}`, opensearch.Alias(s.Source)))
		backend.ServeHTTP(w, r)
	})
	s.send("a", `{}`)
	s.start()
	s.awaitCommit(1)
	testenv.Equal(t, "documents", len(s.Documents(quicker)), 1)
}

func TestDocumentsThatKafkaDeletedUnreadAreWarnedOf(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	for _, runID := range []string{"a", "b", "c"} {
		s.send(runID, `{}`)
	}
	s.trim(2)
	s.start()
	s.awaitCommit(3)
	testenv.Contains(t, s.log.String(), "Kafka has deleted documents", "documents=2")
}
