package opensearch_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// swapAdopted swaps in a new index as a replay does that has read runs of EDH's.
func swapAdopted(t *testing.T, s *opensearchtest.Server) string {
	t.Helper()
	index := building(t, s, s.Catalog().Serving)
	catalog := s.Catalog()
	catalog.Adopted = true
	testenv.Must(t, s.Client.Swap(t.Context(), s.Source, catalog, index))
	return index
}

func TestEDHsNameMovesWithTheAliasThoughAnOperatorAddedIt(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		first := building(t, s, "")
		testenv.Must(t, s.Client.Swap(t.Context(), s.Source, s.Catalog(), first))
		const add = `{"actions":[{"add":{"index":%q,"alias":"edh_jobs_openpbs-default_%s"}}]}`
		s.Do(http.MethodPost, "/_aliases", fmt.Sprintf(add, first, s.Source.Cluster))
		second := building(t, s, first)
		testenv.Must(t, s.Client.Swap(t.Context(), s.Source, s.Catalog(), second))
		testenv.Equal(t, "indices of that name", s.Catalog().EDHNamed, []string{second})
	})
}

func TestEDHsNameIsNotTakenFromSomebodyElsesIndex(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		theirs := opensearch.EDHName(s.Source)
		s.Put(theirs, "1", `{"soca_cluster_id":"another"}`)
		index := swapAdopted(t, s)
		testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{Serving: index, EDHNamed: []string{theirs}})
	})
}

func TestAClusterThatIsNamedLikeItsSchedulerStillTakesWrites(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		s.Source.Scheduler = s.Source.Cluster
		swapAdopted(t, s)
		index := swapAdopted(t, s)
		s.Put(opensearch.Alias(s.Source), "1", `{}`)
		testenv.Equal(t, "documents", len(s.Documents(index)), 1)
	})
}
