//go:build managed

package acceptance_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestManagedOpenSearch(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateOpenSearch(t,
		"node.attr.zone: a",
		"cluster.routing.allocation.awareness.attributes: zone",
		"cluster.routing.allocation.awareness.force.zone.values: a,b,c",
		"cluster.routing.allocation.awareness.balance: true",
		"cluster.default.index.refresh_interval: 10s",
		"cluster.minimum.index.refresh_interval: 5s",
	)
	managedSite := func(t *testing.T) *site { return newSite(t).onKafka().set("opensearch", server.URL) }

	t.Run("takes the sample log, a replay and a rollback", func(t *testing.T) {
		s := managedSite(t)
		s.set("logs", testenv.Root("examples", "logs"), "prices", testenv.Root("examples", "prices.csv"))
		for _, command := range []string{"run --once", "replay", "replay --rollback"} {
			s.run(strings.Fields(command)...)
			testenv.Must(t, s.checkIndex())
			testenv.Equal(t, "settings after "+command, s.replicasAndRefresh(), "0-2 5s")
		}
	})

	t.Run("lets EDH's index be adopted", func(t *testing.T) {
		s := managedSite(t).set("prices", testenv.Testdata("edh", "prices.csv"))
		name := "/edh_jobs_openpbs-default_" + s.cluster
		s.search(http.MethodPut, name, `{"settings":{"number_of_replicas":2}}`, nil)
		job17, _, _ := strings.Cut(testenv.Read(t, testenv.Testdata("edh", "documents.jsonl")), "\n")
		s.search(http.MethodPost, name+"/_doc?refresh=true", strings.ReplaceAll(job17, "my-cluster", s.cluster), nil)
		s.writeLog("20261225", ended(1, "jobname=a"))
		s.with("opensearch", "").run("run", "--once")

		s.run("replay", "--adopt")
		var named struct{ Count int }
		s.search(http.MethodGet, name+"/_count", "", &named)
		testenv.Equal(t, "documents under EDH's name and in the pattern", []int{named.Count, s.count("")}, []int{2, 2})
		testenv.Equal(t, "settings", s.replicasAndRefresh(), "0-2 5s")
	})
}

// replicasAndRefresh are those settings of the serving index.
func (s *site) replicasAndRefresh() (text string) {
	var indices map[string]struct{ Settings map[string]any }
	s.search(http.MethodGet, "/"+s.alias()+"/_settings?flat_settings=true", "", &indices)
	for _, index := range indices {
		text += fmt.Sprint(index.Settings["index.auto_expand_replicas"], " ", index.Settings["index.refresh_interval"])
	}
	return text
}
