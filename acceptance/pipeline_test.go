package acceptance_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheSampleNeedsNoService(t *testing.T) {
	t.Parallel()
	logs := testenv.Root("examples", "logs")
	log := testenv.Read(t, filepath.Join(logs, "20260824")) + testenv.Read(t, filepath.Join(logs, "20260825"))
	runs := strings.Count(log, ";R;")
	for line := range strings.Lines(log) {
		if strings.Contains(line, ";E;") && !strings.Contains(line, "[]") {
			runs++
		}
	}
	prices := testenv.Root("examples", "prices.csv")
	summary := newSite(t).run("run", "--once", "--logs", logs, "--prices", prices, "--priority", "--dry-run")
	totals := fmt.Sprintf("%d new records, %d runs, 0 rejects", strings.Count(log, "\n"), runs)
	testenv.Contains(t, summary, totals, "\nalice ", "\nlsdyna ", "\nqalter -l jobs_running=0 ")
}

func TestARecordedLogIsIndexedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	s.writeLog("20261225", lifecycle(t))
	testenv.Contains(t, s.run("run", "--once"), "105 runs, 0 rejects", "holds 105 documents")
	testenv.Equal(t, "requeued runs", s.count(term("outcome", "requeued")), 7)
	testenv.Equal(t, "lost runs", s.count(term("outcome", "lost")), 1)
	testenv.Equal(t, "runs of job 9999", s.count(term("job_id", "9999")), 0)
	testenv.Contains(t, s.run("run", "--once"), "0 new records, 0 runs", "holds 105 documents")
	testenv.Must(t, errors.Join(s.checkIndex(), s.checkEvents(), s.checkUsage()))

	// The embedded broker reads everything again.
	testenv.Contains(t, s.with("brokers", "").run("run", "--once"), "105 runs", "holds 105 documents")
}

func TestBadLinesAreRejectedAndTheRestGoesOn(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	first := ended(1, "jobname=a")
	tooLong := ended(2, "jobname="+strings.Repeat("x", 9<<20))
	s.writeLog("20261225", first+"not a record\n"+tooLong+ended(3, "jobname=c"))
	testenv.Contains(t, s.run("run", "--once"), "2 runs, 2 rejects")
	noStamp := fmt.Sprintf(`"file":"20261225","offset":%d,"reason":"the line does not begin with a stamp`, len(first))
	testenv.Contains(t, s.run("watch", "rejects", "--once"), noStamp, "longer than the limit of 8 MB")
	testenv.Equal(t, "documents", strings.Count(s.run("convert", "--to", "jobs"), "\n"), 2)
	testenv.Contains(t, s.fail(1, "convert", "--to", "jobs", "--strict"), fmt.Sprint("20261225, byte ", len(first)))
}

func TestAReportSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.writeLog("old/20261224", ended(1, "jobname=a"))
	testenv.Contains(t, s.fail(1, "report", "--by", "user"), "no accounting log", "old: it is a folder")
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
		"convert --to nothing":               "events, jobs or usage",
		"report":                             "--by",
		"produce":                            "--brokers",
		"run --once --prices missing.csv":    "missing.csv",
		"run --once --timezone Mars":         "time zone",
		"run --nonsense":                     "unknown flag",
		"setup --priority --apply":           "PBS is not installed",
		"report --by user --from 01/02/2026": "write it as 2026-08",
	} {
		testenv.Contains(t, s.with("logs", t.TempDir()).fail(2, strings.Fields(command)...), want)
	}
	testenv.Contains(t, s.fail(1, "run", "--once"), s.logs, "no such file")
}

func TestAChangedPriceBookIsPickedUpAndABrokenOneIsNot(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress(t)
	s := newSite(t).onKafka().set("listen", address, "costs_boot_time", "0s")
	book := func(row string) string { return s.file("prices.csv", "instance_type,usd_per_hour\n"+row) }
	s.set("prices", book("a,2"))
	running := s.start("run")
	jobs := s.start("watch", "jobs", "--from-start")
	// Each run takes half an hour, on as many nodes as its id says.
	endCosting := func(id int, want string) {
		s.appendLog("20261225", ended(id, "Resource_List.instance_types=a Resource_List.nodect="+fmt.Sprint(id)))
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
	runs := fmt.Sprintf(`qstream_process_runs_total{cluster=%q,scheduler="openpbs-default"} 3`, s.cluster)
	testenv.Contains(t, get(address, "/metrics"), "qstream_process_price_book_broken 1", "qstream_lag_records{", runs)
	running.stop()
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
			record := &kgo.Record{Topic: s.topic("checkpoints"), Key: []byte("0/manifest"), Value: []byte(manifest)}
			testenv.Must(t, s.kafka().ProduceSync(t.Context(), record).FirstErr())
		}
		for _, rebuilds := range []bool{manifest != "", false} {
			cluster.write(200, 0)
			p := s.start("run", "--once")
			testenv.Contains(t, p.expect(0), "200 new records")
			rebuilt := strings.Contains(p.stderr.String(), "rebuilding the state")
			testenv.Equal(t, "rebuilding after "+manifest, rebuilt, rebuilds)
		}
	}
	testenv.Must(t, errors.Join(s.checkUsage(), s.checkEvents()))
}
