package acceptance_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAdoptingEDHsIndex(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"edh_jobs_%s_openpbs-default", "edh_jobs_openpbs-default_%s"} {
		s := newSite(t).onServices().set("prices", testenv.Testdata("edh", "prices.csv"))
		name = fmt.Sprintf(name, s.cluster)
		recorded := testenv.Read(t, testenv.Testdata("edh", "documents.jsonl"))
		recorded = strings.ReplaceAll(recorded, `"my-cluster"`, `"`+s.cluster+`"`)
		documents := strings.SplitAfter(recorded, "\n")[:20]
		documents = append(documents, documents[0]) // EDH indexes a job again when its look-up fails
		const action = "{\"index\":{}}\n"
		s.search(http.MethodPost, "/"+name+"/_bulk?refresh=true", action+strings.Join(documents, action), nil)
		lines := strings.SplitAfter(testenv.Read(t, testenv.Testdata("edh", "accounting.log")), "\n")
		s.writeLog("20260824", strings.Join(lines[len(lines)-11:], ""))
		s.with("opensearch", "").run("run", "--once")

		testenv.Contains(t, s.fail(1, "replay"), "--adopt")
		dryRun := s.run("replay", "--adopt", "--dry-run")
		testenv.Contains(t, dryRun, "cron job must be stopped", "21 documents", "Nothing was changed")
		testenv.Equal(t, "documents after a dry run", s.count(""), 21)
		refusal := s.fail(1, "replay", "--adopt", "--scheduler", "default")
		testenv.Contains(t, refusal, "not named for the scheduler default")
		s.search(http.MethodPut, "/"+name+"/_doc/odd?refresh=true", `{"user":"ada"}`, nil)
		testenv.Contains(t, s.fail(1, "replay", "--adopt"), "1 documents would leave", "nothing was changed")
		s.search(http.MethodDelete, "/"+name+"/_doc/odd?refresh=true", "", nil)
		s.run("replay", "--adopt")
		edhName := "/edh_jobs_openpbs-default_" + s.cluster
		for range 2 {
			var named struct{ Count int }
			s.search(http.MethodGet, edhName+"/_count", "", &named)
			testenv.Equal(t, "documents under EDH's own name", named.Count, 20)
			testenv.Contains(t, fmt.Sprint(s.trySearch(http.MethodPost, edhName+"/_doc", documents[0], nil)),
				"no write index")
			testenv.Equal(t, "all documents", s.count(""), 20)
			testenv.Equal(t, "EDH's documents", s.count(term("price_source", "edh")), 10)
			s.run("replay")
		}
		const job17 = `{"query":{"bool":{"filter":[
			{"term":{"edh_application.keyword":"lsdyna"}},
			{"term":{"job_id":"17"}},
			{"term":{"mem_kb":4863154}},
			{"term":{"cost":0.008969290123456791}}
		]}}}`
		testenv.Equal(t, "job 17, which only EDH knows", s.count(job17), 1)
		var kept struct{ Count int }
		s.search(http.MethodGet, "/qstream_adopted_"+name+"-*/_count", "", &kept)
		testenv.Equal(t, "documents in the copy", kept.Count, 21)

		// Logs that turn up later win too.
		s.writeLog("20260823", strings.Join(lines[:len(lines)-11], ""))
		s.run("run", "--once")
		s.run("replay")
		testenv.Equal(t, "all documents, with all logs", s.count(""), 20)
		testenv.Equal(t, "EDH's documents, with all logs", s.count(term("price_source", "edh")), 0)
		testenv.Contains(t, s.run("report", "--by", "price_source", "--format", "csv"), "(total),20,")
	}
}
