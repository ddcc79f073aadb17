package replay

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// edit stores a job's document again, with one field set and all of them in alphabetical order.
func (s *testSite) edit(jobID, field, value string) {
	for runID, text := range s.Documents(s.alias) {
		fields, err := document.Decode([]byte(text))
		testenv.Must(s.t, err)
		if fields.Text("job_id") != jobID {
			continue
		}
		fields[field] = json.RawMessage(value)
		edited, err := json.Marshal(fields)
		testenv.Must(s.t, err)
		s.Put(s.alias, runID, string(edited))
	}
}

func TestADryRunCountsWhatWouldChangeAndChangesNothing(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce(ended(1), ended(2))
		testenv.Contains(t, s.replay(Options{DryRun: true}), "2 documents: 2 added, 0 removed, 0 altered", "(+5.76)")
		testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{})

		s.replay(Options{})
		s.edit("1", "cost", "1")
		s.Put(s.alias, "elsewhere", `{"cost":10,"Cost":500}`)
		s.produce(ended(3), ended(4))
		testenv.Contains(t, s.replay(Options{DryRun: true}),
			"4 documents: 2 added, 1 removed, 1 altered", "from $13.88 to $11.52 (-2.36). Nothing was changed.",
			"of 4 runs would change", `job "3": from no run to completed`, "$1.00) to completed", "$10.00) to no run")
	})
}

func TestADryRunIgnoresTheOrderOfFieldsTheEnvelopeAndFractionsOfACent(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	s.replay(Options{})
	s.edit("1", "seq", "99")
	testenv.Contains(t, s.replay(Options{DryRun: true}), "0 added, 0 removed, 0 altered")
	s.edit("1", "cost", "2.881")
	testenv.Contains(t, s.replay(Options{DryRun: true}), "1 altered", "(+0.00)")
}

func TestAStopEndsAComparisonWithNoResult(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(ended(1))
	s.replay(Options{})
	ctx, stop := context.WithCancel(t.Context())
	s.Once("/_search/scroll", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		stop()
		backend.ServeHTTP(w, r)
	})
	output, err := s.try(ctx, Options{DryRun: true})
	testenv.Equal(t, "stopped", errors.Is(err, context.Canceled), true)
	testenv.Equal(t, "the output", output, "")
}
