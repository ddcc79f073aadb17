package replay

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func recorded(t *testing.T, name string) []string {
	return strings.Split(testenv.Read(t, testenv.Testdata("edh", name)), "\n")
}

// putEDH stores what EDH's script wrote for jobs 17 and 18. It has job 17 twice, as after a failed look-up.
func (s *testSite) putEDH(index string) {
	documents := recorded(s.t, "documents.jsonl")
	for id, text := range []string{documents[0], documents[0], documents[1]} {
		s.Put(index, fmt.Sprint(id), strings.ReplaceAll(text, `"my-cluster"`, `"`+s.Source.Cluster+`"`))
	}
}

func TestAdoptedRunsKeepEDHsPricesUntilTheirLogTurnsUp(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.putEDH(s.alias)
		testenv.Contains(t, s.fail(Options{}), "replay --adopt")
		testenv.Contains(t, s.replay(Options{Adopt: true, DryRun: true}), "has 3 documents", "Nothing was changed.")
		testenv.Equal(t, "lines after a dry run", len(s.broker.ReadAll(kafka.Raw)), 0)

		testenv.Contains(t, s.replay(Options{Adopt: true}), "now serves 2 runs", "before, it had 2")
		testenv.Equal(t, "EDH's price", s.served("cost")["17"], "0.008969290123456791")
		testenv.Equal(t, "documents in the copy", len(s.Documents("qstream_adopted_"+s.alias+"-*")), 3)

		s.produce(recorded(t, "accounting.log")[0])
		testenv.Contains(t, s.replay(Options{DryRun: true}), "0 added, 0 removed, 1 altered")
		testenv.Contains(t, s.replay(Options{Adopt: true}), "there is nothing to adopt")
		testenv.Equal(t, "with the log", s.served("price_source"), map[string]string{"17": "on_demand", "18": "edh"})
		s.replay(Options{Rollback: true})
		testenv.Equal(t, "after a rollback", s.served("price_source"), map[string]string{"17": "edh", "18": "edh"})
	})
}

func TestEDHsOwnNameKeepsAnswering(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		name := "edh_jobs_openpbs-default_" + s.Source.Cluster
		check := func(when string) {
			testenv.Equal(t, "indices of that name "+when, s.Catalog().EDHNamed, []string{s.Catalog().Serving})
			testenv.Equal(t, "documents "+when, len(s.Documents(name)), 2)
		}
		s.putEDH(name)
		testenv.Contains(t, s.replay(Options{Adopt: true}), "Searches of "+name)
		check("after the adoption")
		s.replay(Options{})
		check("after a replay")
		s.replay(Options{Rollback: true})
		check("after a rollback")
		s.Do(http.MethodDelete, "/"+s.Catalog().Serving, "")
		s.replay(Options{})
		check("once a deleted index is rebuilt")
	})
}

func TestARunInTheLogIsNotReplacedByAnAdoptedOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(recorded(t, "accounting.log")[0])
	s.putEDH(s.alias)
	s.replay(Options{Adopt: true})
	testenv.Equal(t, "prices", s.served("price_source"), map[string]string{"17": "on_demand", "18": "edh"})
	testenv.Contains(t, s.replay(Options{DryRun: true}), "0 added, 0 removed, 0 altered")
}

func TestADocumentThatCannotBeAdoptedIsNamedAndNeedsForce(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.putEDH(s.alias)
	s.Put(s.alias, "odd", `{"user":"ada"}`)
	testenv.Contains(t, s.fail(Options{Adopt: true}), "1 documents would leave the dashboards")
	testenv.Contains(t, s.log.String(), "documents cannot be adopted", "_id odd: it has no job_id or no end")

	testenv.Contains(t, s.replay(Options{Adopt: true, Force: true}), "has 4 documents", "1 documents have no job_id")
	testenv.Equal(t, "jobs", s.jobIDs(), []string{"17", "18"})
	testenv.Equal(t, "warnings of two replays", strings.Count(s.log.String(), "cannot be adopted"), 2)
}

func TestADocumentThatComesAfterThePlanAndCannotBeAdoptedIsNamedToo(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.putEDH(s.alias)
	s.Once("_settings", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		s.Put(s.alias, "late", `{"user":"ada"}`)
		backend.ServeHTTP(w, r)
	})
	s.replay(Options{Adopt: true})
	testenv.Contains(t, s.log.String(), "_id late")
}

func TestAnIndexWithAnotherClustersJobsIsNotAdopted(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.putEDH(s.alias)
	s.Put(s.alias, "theirs", `{"soca_cluster_id":"another"}`)
	testenv.Contains(t, s.fail(Options{Adopt: true, Force: true}), `also holds jobs of cluster "another"`)
}

func TestAnotherSchedulersIndexIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	others := "edh_jobs_" + s.Source.Cluster + "_openpbs-default2"
	s.putEDH(others)
	testenv.Contains(t, s.fail(Options{Adopt: true}), "is not named for the scheduler openpbs-default")
	s.putEDH("edh_jobs_openpbs-default_" + s.Source.Cluster)
	testenv.Contains(t, s.replay(Options{Adopt: true}), "only those named for openpbs-default are adopted")
	testenv.Equal(t, "what is still foreign", s.Catalog().Foreign, []string{others})
}

func TestAnAdoptionThatFailsLeavesEDHsIndexOpenToWrites(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.putEDH(s.alias)
		s.Once("_clone", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
			_, target, _ := strings.Cut(r.URL.Path, "/_clone/")
			s.Put(target, "only", `{}`)
			backend.ServeHTTP(w, r)
		})
		testenv.Contains(t, s.fail(Options{Adopt: true}), "copying "+s.alias, "the copy has 1 documents of 3")
		testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{Foreign: []string{s.alias}})
		s.Put(s.alias, "later", `{}`)
	})
}

func TestAFailureAfterTheSwapDoesNotWarnOfTheIndexThatItDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.putEDH("edh_jobs_openpbs-default_" + s.Source.Cluster)
	s.Once("_aliases", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		s.Once("_refresh", opensearchtest.Answer(http.StatusBadRequest, "no"))
		backend.ServeHTTP(w, r)
	})
	testenv.Contains(t, s.fail(Options{Adopt: true}), "the new index serves")
	testenv.Equal(t, "the log", s.log.String(), "")
}
