package acceptance_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestOpenSearchsSumsEqualTheReport(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	s.set("logs", testenv.Testdata("edh", "accounting.log"), "prices", testenv.Testdata("edh", "prices.csv"))
	s.run("run", "--once")
	var answer struct {
		Aggregations struct {
			By struct {
				Buckets []struct {
					Key string
					USD struct{ Value float64 }
				}
			}
		}
	}
	const costByApplication = `{"aggs":{"by":{
		"terms":{"field":"edh_application.keyword","missing":"(none)"},
		"aggs":{"usd":{"sum":{"field":"estimated_price_ondemand"}}}
	}}}`
	s.search(http.MethodPost, "/"+s.alias()+"/_search?size=0", costByApplication, &answer)
	want := map[string]string{}
	for _, bucket := range answer.Aggregations.By.Buckets {
		want[bucket.Key] = fmt.Sprintf("%.6f", bucket.USD.Value)
	}
	if len(want) < 2 {
		t.Fatal("no sums:", want)
	}
	for _, from := range []*site{s, s.with("brokers", "")} { // the raw topic, then the files
		var report struct {
			Rows []struct {
				Group map[string]string
				Cost  float64
			}
		}
		printed := from.run("report", "--by", "edh_application", "--format", "json")
		testenv.Must(t, json.Unmarshal([]byte(printed), &report))
		got := map[string]string{}
		for _, row := range report.Rows {
			got[row.Group["edh_application"]] = fmt.Sprintf("%.6f", row.Cost)
		}
		testenv.Equal(t, "cost by application", got, want)
	}
}

func TestNoNameOrValueGetsAJobRejected(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	many := func(prefix string, n int) (attributes string) {
		for i := range n {
			attributes += fmt.Sprintf("Resource_List.%s%d=%d ", prefix, i, i)
		}
		return attributes
	}
	log := ""
	for id, attributes := range []string{
		"Resource_List.app=123",
		"Resource_List.app=lsdyna",
		"Resource_List.day=2026-01-01",
		"Resource_List.day=soon",
		"Resource_List.n=0",
		"Resource_List.n=0.5",
		"Resource_List.a=1 Resource_List.a.b=2 Resource_List.a..b=3 Resource_List.a.keyword=4 Resource_List.=5",
		"Resource_List._id=x Resource_List._source=1 Resource_List.qstream=q",
		"Resource_List.nodect=many Resource_List.root_size=40gb qtime=99999999999999",
		"Resource_List.long=" + strings.Repeat("日", 20_000),
		"account=\"Z\xfcrich\" project=p",
		"Resource_List.huge=" + strings.Repeat("\x01", 7<<20),
		many("first", 300),
		many("more", 1500),
	} {
		log += ended(id, attributes)
	}
	s.writeLog("20261225", log)
	testenv.Contains(t, s.run("run", "--once"), "14 runs, 0 rejects", "holds 14 documents")
	s.search(http.MethodPut, "/"+s.alias()+"/_mapping", `{"dynamic":false}`, nil) // as after a kill in such a write
	s.appendLog("20261225", ended(99, "Resource_List.later=yes"))
	s.run("run", "--once")
	testenv.Equal(t, "matches of a word", s.count(term("app", "lsdyna")), 1)
	testenv.Equal(t, "matches of a number as text", s.count(term("app.keyword", "123")), 1)
	testenv.Equal(t, "matches of the later resource", s.count(term("later.keyword", "yes")), 1)
	testenv.Must(t, s.checkIndex())
}

func TestTheSinkOutlastsWhatIsTemporaryAndRejectsWhatIsNot(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	var bulks atomic.Int64
	proxy := s.proxy(func(w http.ResponseWriter, r *http.Request) bool {
		status := 0
		if strings.HasSuffix(r.URL.Path, "_bulk") {
			switch bulks.Add(1) {
			case 1:
				status = http.StatusServiceUnavailable
			case 2:
				status = http.StatusTooManyRequests
			}
		}
		if r.ContentLength > 40_000 {
			status = http.StatusRequestEntityTooLarge
		}
		if status != 0 {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
		}
		return status != 0
	})
	proxy.Start()
	s.writeLog("20261225", lifecycle(t))
	running := s.with("opensearch", proxy.URL).start("run")
	s.awaitCount(105)

	s.search(http.MethodPut, "/"+s.alias()+"/_settings", `{"index.blocks.write":true}`, nil)
	before := bulks.Load()
	s.appendLog("20261225", ended(500, "jobname=blocked"))
	testenv.Eventually(t, "retries", func() bool { return bulks.Load() > before+2 })
	s.search(http.MethodPut, "/"+s.alias()+"/_settings", `{"index.blocks.write":null}`, nil)
	s.awaitCount(106)

	unfit := &kgo.Record{
		Topic: s.topic("jobs"),
		Key:   []byte("x"),
		Value: []byte(`{"cost":"much"}`),
		Headers: []kgo.RecordHeader{
			{Key: "cluster", Value: []byte(s.cluster)},
			{Key: "scheduler", Value: []byte("openpbs-default")},
		},
	}
	testenv.Must(t, s.kafka().ProduceSync(t.Context(), unfit).FirstErr())
	s.appendLog("20261225", ended(501, "jobname=after"))
	s.awaitCount(107)
	running.stop()
	testenv.Contains(t, s.run("watch", "rejects", "--once"), `"stage":"opensearch"`, "mapper_parsing_exception")
}

func TestAnIndexOfSomebodyElsesIsNeverTouched(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"edh_jobs_%s_openpbs-default", "edh_jobs_openpbs-default_%s"} {
		s := newSite(t).onServices()
		name = fmt.Sprintf(name, s.cluster)
		document := fmt.Sprintf(`{"soca_cluster_id":%q}`, s.cluster)
		s.search(http.MethodPost, "/"+name+"/_doc?refresh=true", document, nil)
		s.writeLog("20261225", ended(1, "jobname=a"))
		testenv.Contains(t, s.fail(1, "run", "--once"), name, "replay --adopt")
		running := s.start("run")
		running.awaitSaying("did not create the index " + name)
		s.log("Q 2 bob")
		testenv.Eventually(t, "usage, which goes on", func() bool { return s.liveUsage()["bob"].Queued == 1 })
		running.stop()
		testenv.Equal(t, "documents", s.count(""), 1)
	}
}
