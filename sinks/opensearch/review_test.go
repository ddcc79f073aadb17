package opensearch

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// sendChain sends a run for each letter, as a processor would from lines 1, 2 and so on.
func (s *site) sendChain(runIDs string, amended int64) {
	var follows wire.Link
	for i, runID := range strings.Split(runIDs, "") {
		line := int64(i + 1)
		doc := wire.Document{Source: s.Source, RunID: runID, Line: line, Follows: follows, Amended: amended}
		doc.JSON = fmt.Appendf(nil, `{"stream":"s","seq":%d}`, line)
		s.broker.Write(s.broker.JobRecord(&doc))
		follows = wire.Link{RunID: runID, Line: line}
	}
}

func (s *site) trim(before int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(s.broker.Name(kafka.Jobs), 0, before, -1)
	_, err := s.broker.Admin.DeleteRecords(s.t.Context(), offsets)
	testenv.Must(s.t, err)
}

// replay swaps in an empty index, as a replay would that has left out the runs of the lines before next.
func (s *site) replay(next int64) {
	index, err := s.Client.CreateBuilding(s.t.Context(), s.Source)
	testenv.Must(s.t, err)
	testenv.Must(s.t, s.Client.MarkReplayed(s.t.Context(), index, opensearch.Replayed{Stream: "s", Next: next}))
	testenv.Must(s.t, s.Client.Swap(s.t.Context(), s.Source, s.Catalog(), index))
}

func (s *site) awaitIndexed(runIDs ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint("the runs ", runIDs), func() bool {
		return s.Catalog().Serving != "" && slices.Equal(s.indexed(), runIDs)
	})
}

func (s *site) reviewed() string {
	findings, err := Review(s.t.Context(), s.options(), s.Source)
	testenv.Must(s.t, err)
	return fmt.Sprint(findings)
}

func (s *site) awaitFinding(text string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the finding "+text, func() bool {
		return slices.ContainsFunc(s.checks.Results(), func(result selfcheck.Result) bool {
			return strings.Contains(fmt.Sprint(result.Findings), text)
		})
	})
}

func TestAnIndexThatIsDeletedIsFilledAgain(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		s.send("a", `{}`)
		s.start()
		s.awaitCommit(1)
		testenv.Must(t, s.Client.Delete(t.Context(), s.Catalog().Serving))
		s.send("b", `{}`)
		s.awaitIndexed("a", "b")
		testenv.Contains(t, s.log.String(), "the index is gone")
	})
}

func TestRunsBeforeACommitThatWasSetByHandAreIndexed(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.sendChain("abc", 0)
	s.broker.ResetOffset(kafka.Indexers, kafka.Jobs, 3)
	s.start()
	s.awaitIndexed("a", "b", "c")
}

func TestAnIndexThatLosesItsLastRunsUnderTheSinkGetsThemAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.sendChain("ab", 0)
	s.start()
	s.awaitCommit(2)
	s.Do(http.MethodDelete, "/"+s.Catalog().Serving+"/_doc/b", "")
	s.awaitIndexed("a", "b")
}

func TestALossIsNoticedThoughAnotherRunFollowsAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.send("a", `{}`)
	s.start()
	s.awaitCommit(1)
	s.send("b", `{}`)
	s.awaitIndexed("a", "b")
	s.Do(http.MethodDelete, "/"+s.Catalog().Serving+"/_doc/b", "")
	s.send("c", `{}`)
	s.awaitIndexed("a", "b", "c")
}

func TestALossBeyondTheJobsTopicIsReportedUntilAReplay(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		s.sendChain("abcd", 0)
		s.trim(2)
		testenv.Contains(t, s.reviewed(), "lacks runs", "qstream replay --cluster "+s.Source.Cluster)
		testenv.Equal(t, "indexed", s.indexed(), []string{"c", "d"})
		s.trim(3) // what is left follows a run that the index has
		testenv.Contains(t, s.reviewed(), "lacks runs")
		s.replay(5)
		testenv.Equal(t, "findings", s.reviewed(), "[]")
	})
}

func TestRetentionAloneIsNoLoss(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.sendChain("abc", 0)
	testenv.Equal(t, "findings", s.reviewed(), "[]")
	s.trim(2)
	testenv.Equal(t, "findings afterwards", s.reviewed(), "[]")
}

func TestWhatAReplayLeftOutIsNotBroughtBack(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		s.sendChain("abc", 2)
		testenv.Contains(t, s.reviewed(), "from before files were forgotten")
		s.replay(3)
		s.start()
		s.awaitCommit(3)
		testenv.Equal(t, "findings", s.reviewed(), "[]")
		testenv.Equal(t, "indexed", s.indexed(), []string{"c"})
	})
}

func TestOneIndexsFaultHoldsUpNoOtherAndItsRunsFollowLater(t *testing.T) {
	t.Parallel()
	faults := map[string]func(s *site) (mend func() error){
		"replay --adopt": func(s *site) func() error {
			s.Put(opensearch.Alias(s.Source), "theirs", `{}`)
			return func() error { return s.Client.Delete(s.t.Context(), opensearch.Alias(s.Source)) }
		},
		"cluster_block_exception": func(s *site) func() error {
			index, err := s.Client.CreateServing(s.t.Context(), s.Source)
			testenv.Must(s.t, err)
			testenv.Must(s.t, s.Client.BlockWrites(s.t.Context(), index))
			return func() error { return s.Client.AllowWrites(s.t.Context(), index) }
		},
	}
	for finding, cause := range faults {
		t.Run(finding, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, opensearchtest.Start(t))
			mend := cause(s)
			other := job.Source{Cluster: "other", Scheduler: "other"}
			s.sendChain("ab", 0)
			s.broker.Write(s.broker.Record(kafka.Jobs, other, "c", []byte(`{}`)))
			s.start()
			s.awaitCommit(3)
			testenv.Equal(t, "the other's", len(s.Documents(opensearch.Alias(other))), 1)
			s.awaitFinding(finding)
			testenv.Must(t, mend())
			s.awaitIndexed("a", "b")
		})
	}
}

func TestTheLossOfAReplayedIndexIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.replay(1)
	s.sendChain("a", 0)
	s.start()
	testenv.Eventually(t, "a check", func() bool { return len(s.checks.Results()) > 0 })
	testenv.Must(t, s.Client.Delete(t.Context(), s.Catalog().Serving))
	s.awaitFinding("lacks runs or prices")
	s.awaitIndexed("a")
}

func TestARunThatWasReplacedIsNotBroughtBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.send("old", `{}`)
	correction := wire.Document{Source: s.Source, RunID: "new", Replaces: "old", JSON: []byte(`{}`)}
	s.broker.Write(s.broker.JobRecord(&correction))
	testenv.Equal(t, "findings", s.reviewed(), "[]")
	testenv.Equal(t, "indexed", s.indexed(), []string{"new"})
	testenv.Contains(t, s.log.String(), "runs=1")
}

func TestAnIndexThatAppearsWhileTheSinkCreatesOneIsUsed(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) {
		s := newSite(t, server)
		var hasAppeared atomic.Bool
		s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
			if r.Method == http.MethodPut && !hasAppeared.Swap(true) {
				definition, _ := io.ReadAll(r.Body) // without it, the test fails below
				s.Do(http.MethodPut, r.URL.Path+"-restored", string(definition))
				r.Body = io.NopCloser(bytes.NewReader(definition))
			}
			backend.ServeHTTP(w, r)
		})
		s.send("a", `{}`)
		s.start()
		s.awaitIndexed("a")
		testenv.Contains(t, s.Catalog().Serving, "-restored")
	})
}
