package opensearch_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAScanVisitsEveryDocumentOrFails(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		write(t, s, runs(2001)...)
		seen := map[string]string{}
		note := func(hits []opensearch.Hit) error {
			for _, hit := range hits {
				seen[hit.ID] = string(hit.Source)
			}
			return nil
		}
		testenv.Must(t, s.Client.Scan(t.Context(), alias, note))
		testenv.Equal(t, "documents", len(seen), 2001)
		testenv.Equal(t, "the last", seen["2000"], `{"cost":1}`)

		s.Once("/_search/scroll", opensearchtest.LoseAnswer)
		testenv.Contains(t, fmt.Sprint(s.Client.Scan(t.Context(), alias, note)), "only 1001 of the 2001 documents")

		enough := errors.New("enough")
		err := s.Client.Scan(t.Context(), alias, func([]opensearch.Hit) error { return enough })
		testenv.Equal(t, "the visitor's error", err, enough)
	})
}

func TestAShardThatFailsIsNotTakenForAnEmptyOne(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	s.Intercept(opensearchtest.Answer(200, `{"count":0,"_shards":{"failed":1}}`))
	_, err := s.Client.Count(t.Context(), "index", nil)
	testenv.Contains(t, fmt.Sprint(err), "a shard of index did not answer")
	testenv.Contains(t, fmt.Sprint(s.Client.Scan(t.Context(), "index", nil)), "could be read; try again")
}

func TestSpendSumsTheCostsAndCountsTheRunsWithoutOne(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		write(t, s, run("a", `{"cost":0.25}`), run("b", `{"cost":2}`), run("c", `{}`))
		testenv.Must(t, s.Client.Refresh(t.Context(), alias))
		spend, err := s.Client.Spend(t.Context(), alias)
		testenv.Must(t, err)
		testenv.Equal(t, "the cost", spend.String(), "$2.25")
		testenv.Equal(t, "unpriced", spend.Unpriced, 1)
	})
}

func TestACloneHasTheDocumentsThoughTheAnswerIsLost(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		original := "original_" + s.Source.Cluster
		s.Put(original, "1", `{}`)
		testenv.Must(t, s.Client.BlockWrites(t.Context(), original))
		s.Once("_clone", opensearchtest.LoseAnswer)
		testenv.Must(t, s.Client.Clone(t.Context(), original, original+"-copy"))
		testenv.Equal(t, "the copy", s.Documents(original+"-copy"), map[string]string{"1": `{}`})
	})
}
