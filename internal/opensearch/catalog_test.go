package opensearch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// building creates an index with a name of its own, though names tell only milliseconds apart.
func building(t *testing.T, s *opensearchtest.Server, last string) (index string) {
	t.Helper()
	testenv.Eventually(t, "a new name", func() bool {
		var err error
		index, err = s.Client.CreateBuilding(t.Context(), s.Source)
		testenv.Must(t, err)
		return index != last
	})
	return index
}

func TestTheNamesOfAliasesAreThoseOfEarlierReleases(t *testing.T) {
	t.Parallel()
	source := job.Source{Cluster: "HPC1", Scheduler: "openpbs-default"}
	testenv.Equal(t, "serving", opensearch.Alias(source), "edh_jobs_hpc1_openpbs-default")
	testenv.Equal(t, "previous", opensearch.PreviousAlias(source), "qstream_jobs_hpc1_openpbs-default-previous")
	testenv.Equal(t, "building", opensearch.BuildingAlias("x"), "x-building")
}

func TestEachSwapMovesTheIndicesOnByOneAndARollbackLeavesNoPreviousOne(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		swap := func(index string) { testenv.Must(t, s.Client.Swap(t.Context(), s.Source, s.Catalog(), index)) }
		first := building(t, s, "")
		testenv.Equal(t, "before a swap", s.Catalog(), opensearch.Catalog{Unfinished: []string{first}})
		swap(first)
		second := building(t, s, first)
		swap(second)
		third := building(t, s, second)
		swap(third)
		want := opensearch.Catalog{Serving: third, Previous: second, Older: []string{first}}
		testenv.Equal(t, "after three swaps", s.Catalog(), want)

		swap(second)
		for range 2 {
			testenv.Must(t, s.Client.Delete(t.Context(), first))
		}
		testenv.Equal(t, "after a rollback", s.Catalog(), opensearch.Catalog{Serving: second, Older: []string{third}})
	})
}

func TestASwapFromAStaleCatalogChangesNothing(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		first := building(t, s, "")
		testenv.Must(t, s.Client.Swap(t.Context(), s.Source, s.Catalog(), first))
		stale := s.Catalog()
		second := building(t, s, first)
		testenv.Must(t, s.Client.Swap(t.Context(), s.Source, stale, second))
		third := building(t, s, second)
		testenv.Equal(t, "failed", s.Client.Swap(t.Context(), s.Source, stale, third) != nil, true)
		want := opensearch.Catalog{Serving: second, Previous: first, Unfinished: []string{third}}
		testenv.Equal(t, "the catalog", s.Catalog(), want)
	})
}

func TestAnAliasNamesNothingUntilItsIndexIsCreatedThoughTheAnswerIsLost(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		resolve := func() string {
			index, err := s.Client.ResolveAlias(t.Context(), opensearch.Alias(s.Source))
			testenv.Must(t, err)
			return index
		}
		testenv.Equal(t, "before", resolve(), "")
		s.Once("/qstream_jobs_", opensearchtest.LoseAnswer)
		index, err := s.Client.CreateServing(t.Context(), s.Source)
		testenv.Must(t, err)
		testenv.Equal(t, "after", resolve(), index)
	})
}

func TestAnIndexThatIsBeingBuiltRefreshesOnlyOnceItIsToldTo(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		index := building(t, s, "")
		testenv.Contains(t, string(s.Do(http.MethodGet, "/"+index+"/_settings", "")), `"refresh_interval":"-1"`)
		testenv.Must(t, s.Client.StartRefreshing(t.Context(), index))
		testenv.Contains(t, string(s.Do(http.MethodGet, "/"+index+"/_settings", "")), `"refresh_interval":"500ms"`)
	})
}

func TestAnIndexIsForeignIfItHasTheAliasesNameOrShowsTheClustersJobs(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		cluster := s.Source.Cluster
		ourJob := fmt.Sprintf(`{"soca_cluster_id":%q}`, strings.ToUpper(cluster))
		s.Put("edh_jobs_other_"+cluster, "1", `{"soca_cluster_id":"another"}`)
		s.Put("qstream_jobs_"+cluster+"_openpbs-default-backup", "1", ourJob)
		testenv.Equal(t, "with harmless indices", s.Catalog(), opensearch.Catalog{})
		testenv.Must(t, s.Catalog().CheckForeign(s.Source))

		twice := "edh_jobs_x_" + cluster
		s.Put(twice, "1", ourJob)
		testenv.Contains(t, fmt.Sprint(s.Catalog().CheckForeign(s.Source)), twice, "count twice", "replay --adopt")

		alias := opensearch.Alias(s.Source)
		s.Put(alias, "1", `{}`)
		testenv.Equal(t, "foreign", s.Catalog().Foreign, []string{alias, twice})
		testenv.Contains(t, fmt.Sprint(s.Catalog().CheckForeign(s.Source)), "has the name that its alias needs")
	})
}

func TestTwoClustersThatDifferOnlyInCaseCannotShareAnAlias(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		serving(t, s)
		shouting := job.Source{Cluster: strings.ToUpper(s.Source.Cluster), Scheduler: s.Source.Scheduler}
		_, err := s.Client.Survey(t.Context(), shouting)
		testenv.Contains(t, fmt.Sprint(err), "serves "+s.Source.String(), "index names ignore case")
	})
}

func TestTheIndicesOfASourceWithALongerNameAreNotOurs(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	longer := job.Source{Cluster: s.Source.Cluster, Scheduler: s.Source.Scheduler + "-2"}
	_, err := s.Client.CreateBuilding(t.Context(), longer)
	testenv.Must(t, err)
	testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{})
}

func TestAnIndexWithAnEarlierMappingIsOutdated(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		index := "qstream_jobs_" + s.Source.Cluster + "_openpbs-default-1"
		stamp := fmt.Sprintf(`{"cluster":%q,"scheduler":"openpbs-default","mapping_version":0}`, s.Source.Cluster)
		definition := fmt.Sprintf(`{"aliases":{%q:{}},"mappings":{"_meta":{"qstream":%s}}}`,
			opensearch.Alias(s.Source), stamp)
		s.Do(http.MethodPut, "/"+index, definition)
		testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{Serving: index, Outdated: true})
	})
}

func TestARefusalThatComesWithStatus500IsNotWaitedOut(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		index, err := s.Client.CreateServing(t.Context(), s.Source)
		testenv.Must(t, err)
		testenv.Contains(t, fmt.Sprint(s.Client.Clone(t.Context(), index, index+"-copy")), "must block write")
		testenv.Eventually(t, "a second index, of a new name, to be refused", func() bool {
			_, err = s.Client.CreateServing(t.Context(), s.Source)
			return err != nil
		})
		testenv.Contains(t, err.Error(), "more than one write index")
	})
}
