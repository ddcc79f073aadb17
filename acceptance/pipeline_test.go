package acceptance_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func ended(id int, attributes string) string {
	return fmt.Sprintf("12/25/2026 10:00:00;E;%d.h;user=ada group=eng ctime=1798190000 start=1798191000 %s end=1798192800 Exit_status=0\n", id, attributes)
}

func term(field, value string) string { return fmt.Sprintf(`{"query":{"term":{%q:%q}}}`, field, value) }

func TestTheSampleNeedsNoService(t *testing.T) {
	t.Parallel()
	log := testenv.Read(t, testenv.Root("examples", "logs", "20260824")) + testenv.Read(t, testenv.Root("examples", "logs", "20260825"))
	runs := strings.Count(log, ";R;")
	for line := range strings.Lines(log) {
		if strings.Contains(line, ";E;") && !strings.Contains(line, "[]") {
			runs++
		}
	}
	summary := newSite(t).run("run", "--once", "--logs", testenv.Root("examples", "logs"), "--prices", testenv.Root("examples", "prices.csv"), "--priority", "--dry-run")
	testenv.Contains(t, summary, fmt.Sprintf("%d new records, %d runs, 0 rejects", strings.Count(log, "\n"), runs), "\nalice ", "\nlsdyna ", "\nqalter -l jobs_running=0 ")
}

func TestARecordedLogIsIndexedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	s.writeLog("20261225", lifecycle(t))
	testenv.Contains(t, s.run("run", "--once"), "105 runs, 0 rejects", "holds 105 documents")
	testenv.Equal(t, "requeued, lost and 9999", []int{s.count(term("outcome", "requeued")), s.count(term("outcome", "lost")), s.count(term("job_id", "9999"))}, []int{7, 1, 0})
	testenv.Contains(t, s.run("run", "--once"), "0 new records, 0 runs", "holds 105 documents")
	testenv.Must(t, errors.Join(s.checkIndex(), s.checkEvents(), s.checkUsage()))

	// The embedded broker reads everything again.
	testenv.Contains(t, s.with("brokers", "").run("run", "--once"), "105 runs", "holds 105 documents")
}

func TestOpenSearchsSumsEqualTheReport(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices().set("logs", testenv.Testdata("edh", "accounting.log"), "prices", testenv.Testdata("edh", "prices.csv"))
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
	s.search(http.MethodPost, "/"+s.alias()+"/_search?size=0",
		`{"aggs":{"by":{"terms":{"field":"edh_application.keyword","missing":"(none)"},"aggs":{"usd":{"sum":{"field":"estimated_price_ondemand"}}}}}}`, &answer)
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
		testenv.Must(t, json.Unmarshal([]byte(from.run("report", "--by", "edh_application", "--format", "json")), &report))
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
		"Resource_List.app=123", "Resource_List.app=lsdyna", "Resource_List.day=2026-01-01", "Resource_List.day=soon", "Resource_List.n=0", "Resource_List.n=0.5",
		"Resource_List.a=1 Resource_List.a.b=2 Resource_List.a..b=3 Resource_List.a.keyword=4 Resource_List.=5", "Resource_List._id=x Resource_List._source=1 Resource_List.qstream=q",
		"Resource_List.nodect=many Resource_List.root_size=40gb qtime=99999999999999", "Resource_List.long=" + strings.Repeat("日", 20_000), "account=\"Z\xfcrich\" project=p",
		"Resource_List.huge=" + strings.Repeat("\x01", 7<<20), many("first", 300), many("more", 1500),
	} {
		log += ended(id, attributes)
	}
	s.writeLog("20261225", log)
	testenv.Contains(t, s.run("run", "--once"), "14 runs, 0 rejects", "holds 14 documents")
	s.search(http.MethodPut, "/"+s.alias()+"/_mapping", `{"dynamic":false}`, nil) // as after a kill in such a write
	s.appendLog("20261225", ended(99, "Resource_List.later=yes"))
	s.run("run", "--once")
	testenv.Equal(t, "matches", []int{s.count(term("app", "lsdyna")), s.count(term("app.keyword", "123")), s.count(term("later.keyword", "yes"))}, []int{1, 1, 1})
	testenv.Must(t, s.checkIndex())
}

func TestBadLinesAreRejectedAndTheRestGoesOn(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	first := ended(1, "jobname=a")
	s.writeLog("20261225", first+"not a record\n"+ended(2, "jobname="+strings.Repeat("x", 9<<20))+ended(3, "jobname=c"))
	testenv.Contains(t, s.run("run", "--once"), "2 runs, 2 rejects")
	testenv.Contains(t, s.run("watch", "rejects", "--once"), fmt.Sprintf(`"file":"20261225","offset":%d,"reason":"the line does not begin with a stamp`, len(first)), "longer than the limit of 8 MB")
	testenv.Equal(t, "documents", strings.Count(s.run("convert", "--to", "jobs"), "\n"), 2)
	testenv.Contains(t, s.fail(1, "convert", "--to", "jobs", "--strict"), fmt.Sprint("20261225, byte ", len(first)))
}

func TestAReportSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.writeLog("2026/20261224", ended(1, "jobname=a"))
	testenv.Contains(t, s.fail(1, "report", "--by", "user"), "no accounting log", "2026: it is a folder")
	s.writeLog("20261225", ended(2, "jobname=b"))
	s.writeLog("notes.txt", "moved the old logs\n")
	p := s.start("report", "--by", "user", "--where", "jobname=a,b")
	p.expect(0)
	testenv.Contains(t, p.stderr.String(), "it is a folder", "notes.txt", "No run was found")
}

func TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for command, want := range map[string]string{
		"convert --to nothing": "events, jobs or usage", "report": "--by", "produce": "--brokers", "run --once --prices missing.csv": "missing.csv",
		"run --once --timezone Mars": "time zone", "run --nonsense": "unknown flag", "setup --priority --apply": "PBS is not installed",
		"report --by user --from 01/02/2026": "write it as 2026-08",
	} {
		testenv.Contains(t, s.fail(2, strings.Fields(command)...), want)
	}
	testenv.Contains(t, s.fail(1, "run", "--once"), s.logs, "no such file")
}

// proxy stands before OpenSearch, and answers a request itself if intercept does.
func (s *site) proxy(intercept func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	target, err := url.Parse(s.get("opensearch"))
	testenv.Must(s.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(server.Close)
	return server
}

func TestTheSinkOutlastsWhatIsTemporaryAndRejectsWhatIsNot(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	var bulks atomic.Int64
	proxy := s.proxy(func(w http.ResponseWriter, r *http.Request) bool {
		status := 0
		if strings.HasSuffix(r.URL.Path, "_bulk") {
			status = map[int64]int{1: http.StatusServiceUnavailable, 2: http.StatusTooManyRequests}[bulks.Add(1)]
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

	unfit := &kgo.Record{Topic: s.topic("jobs"), Key: []byte("x"), Value: []byte(`{"cost":"much"}`), Headers: []kgo.RecordHeader{
		{Key: "cluster", Value: []byte(s.cluster)}, {Key: "scheduler", Value: []byte("openpbs-default")},
	}}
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
		s.search(http.MethodPost, "/"+name+"/_doc?refresh=true", fmt.Sprintf(`{"soca_cluster_id":%q}`, s.cluster), nil)
		s.writeLog("20261225", ended(1, "jobname=a"))
		testenv.Contains(t, s.fail(1, "run"), name, "replay --adopt")
		testenv.Equal(t, "documents", s.count(""), 1)
	}
}

func TestAChangedPriceBookIsPickedUpAndABrokenOneIsNot(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress(t)
	s := newSite(t).onKafka().set("listen", address, "costs_boot_time", "0s")
	book := func(row string) string { return s.file("prices.csv", "instance_type,usd_per_hour\n"+row) }
	running, jobs := s.set("prices", book("a,2")).start("run"), s.start("watch", "jobs", "--from-start")
	endCosting := func(id int, want string) {
		s.appendLog("20261225", ended(id, "Resource_List.instance_types=a Resource_List.nodect="+fmt.Sprint(id))) // half an hour
		jobs.awaitSaying(`"cost":` + want)
	}
	endCosting(1, "1.0,")
	book("a,20")
	running.awaitSaying("reloaded the price book")
	endCosting(2, "20.0,")
	book("a,twenty")
	running.awaitSaying("the price book is broken")
	endCosting(3, "30.0,")
	testenv.Contains(t, get(address, "/readyz"), "503", "prices: ", "line 2")
	testenv.Contains(t, get(address, "/healthz"), "200")
	testenv.Contains(t, get(address, "/metrics"), "qstream_process_price_book_broken 1", "qstream_lag_records{", fmt.Sprintf(`qstream_process_runs_total{cluster=%q,scheduler="openpbs-default"} 3`, s.cluster))
	running.stop()
}

func get(address, path string) string {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + "\n" + string(body)
}

func TestClustersShareProcessorsThatTakeOverFromEachOther(t *testing.T) {
	t.Parallel()
	hub := newSite(t).onServices().set("kafka_partitions", "4")
	var clusters []*simulation
	for seed := range uint64(3) {
		s := hub.sibling()
		clusters = append(clusters, s.simulate(simulate.Options{Seed: seed}))
		s.start("produce")
	}
	clusters[0].site.start("produce") // the other host of a failover pair
	services := clusters[0].site
	processors := []*process{services.start("process"), services.start("process")}
	services.start("sink", "opensearch")
	advance := func() {
		for _, cluster := range clusters {
			cluster.write(500, 0)
		}
		for _, cluster := range clusters {
			cluster.site.awaitCount(int(cluster.Runs()))
		}
	}
	hub.awaitMembers("process", 2)
	advance()
	processors[0].kill()
	advance()
	for _, cluster := range clusters {
		testenv.Must(t, errors.Join(cluster.site.checkIndex(), cluster.site.checkEvents()))
	}
}

func TestAnUnusableCheckpointIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	cluster := s.simulate(simulate.Options{Seed: 1})
	for _, manifest := range []string{"", `{"version":999}`, "torn"} {
		if manifest != "" {
			testenv.Must(t, s.kafka().ProduceSync(t.Context(), &kgo.Record{Topic: s.topic("checkpoints"), Key: []byte("0/manifest"), Value: []byte(manifest)}).FirstErr())
		}
		for _, rebuilds := range []bool{manifest != "", false} {
			cluster.write(200, 0)
			p := s.start("run", "--once")
			testenv.Contains(t, p.expect(0), "200 new records")
			testenv.Equal(t, "rebuilding after "+manifest, strings.Contains(p.stderr.String(), "rebuilding the state"), rebuilds)
		}
	}
	testenv.Must(t, errors.Join(s.checkUsage(), s.checkEvents()))
}
