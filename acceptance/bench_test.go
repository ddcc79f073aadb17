//go:build bench

package acceptance_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Each benchmark is one trial, and reports its own figures.

const peerScript = `import sys, pbsparse
for line in open(sys.argv[1]):
    try: pbsparse.PbsRecord(line, process=True)
    except AttributeError: pass # it cannot process a suspension`

// BenchmarkConvert compares convert with pbsparse in each of three runs, since the speed of both varies.
func BenchmarkConvert(b *testing.B) {
	if exec.Command("python3", "-c", "import pbsparse").Run() != nil {
		b.Skip("the peer is missing: pip install pbsparse")
	}
	const lines = 200_000
	var log strings.Builder
	testenv.Must(b, simulate.WriteLog(&log, simulate.Options{Seed: 1, Records: lines}))
	file := testenv.Write(b, filepath.Join(b.TempDir(), "log"), log.String())
	for run := range 3 {
		b.Run(fmt.Sprint("run_", run+1), func(b *testing.B) {
			s := newSite(b)
			// A conversion is over in a tenth of the peer's time, and a shared machine's speed changes
			// from second to second. So the mean is taken of several, before the peer and after it.
			before := s.meanConvertCPU(file)
			peer := s.launch(exec.Command("python3", "-c", peerScript, file))
			peer.expect(0)
			ours := (before + s.meanConvertCPU(file)) / 2
			b.ReportMetric(float64(log.Len()/lines), "bytes/line")
			b.ReportMetric(lines/ours, "lines/cpu-s")
			b.ReportMetric(lines/peer.cpu(), "peer-lines/cpu-s")
			b.ReportMetric(peer.cpu()/ours, "x-peer")
		})
	}
}

func (s *site) meanConvertCPU(file string) (seconds float64) {
	const times = 5
	for range times {
		cmd := s.command(testenv.Binary(s.t), "convert", "--to", "events", file)
		cmd.Stdout = io.Discard // through a pipe
		convert := s.launch(cmd)
		convert.expect(0)
		seconds += convert.cpu() / times
	}
	return seconds
}

// writeLogOfUsers writes the same jobs whatever the number of users, and gives them to the users in turn. The
// simulation's own choice would favour a few, and leave many out. The queue is long, so that many users have a job at
// the same time.
func (s *site) writeLogOfUsers(users int) (records int64) {
	s.set("prices", s.file("prices.csv", simulate.Prices))
	cluster := simulate.New(simulate.Options{Seed: 1, Running: 2000, Waiting: 30_000, Runs: 60_000})
	folder := simulate.Folder{Path: s.logs}
	jobAndUser := regexp.MustCompile(`^[^;]*;.;(\d+)[^;]*;user=(\w+)`)
	userOfJob := map[string]string{}
	for {
		record, ok := cluster.Next()
		if !ok {
			break
		}
		if match := jobAndUser.FindSubmatch(record.Line); match != nil {
			number := string(match[1])
			if userOfJob[number] == "" {
				userOfJob[number] = fmt.Sprintf("user=u%05d", len(userOfJob)%users)
			}
			record.Line = bytes.Replace(record.Line, []byte("user="+string(match[2])), []byte(userOfJob[number]), 1)
		}
		testenv.Must(s.t, folder.Add(record))
	}
	testenv.Must(s.t, folder.Flush())
	return cluster.Records()
}

// BenchmarkUsers compares "run --once" on the same jobs with 200 users and with 20,000.
// It leaves out OpenSearch, whose time would hide a difference.
func BenchmarkUsers(b *testing.B) {
	cost := func(users int) (cpu, wall float64) {
		s := newSite(b).onKafka()
		records := s.writeLogOfUsers(users)
		s.run("topology")
		began := time.Now()
		once := s.start("run", "--once")
		summary := once.expect(0)
		wall = time.Since(began).Seconds()

		testenv.Contains(b, summary, fmt.Sprintf(" %d new records", records), " 0 rejects")
		testenv.Equal(b, "users on the usage topic", len(s.liveUsage()), users)
		b.ReportMetric(once.cpu(), fmt.Sprint(users, "-users-cpu-s"))
		b.ReportMetric(wall, fmt.Sprint(users, "-users-wall-s"))
		return once.cpu(), wall
	}
	fewCPU, fewWall := cost(200)
	manyCPU, manyWall := cost(20_000)
	b.ReportMetric(manyCPU/fewCPU, "cpu-ratio")
	b.ReportMetric(manyWall/fewWall, "wall-ratio")
}

func BenchmarkProducer(b *testing.B) {
	s := newSite(b).onKafka()
	cluster := s.simulate(simulate.Options{Seed: 1})
	admin := kadm.NewClient(s.kafka())
	cluster.write(300_000, 0)
	s.run("topology")
	producer := s.start("produce")
	took := seconds(func() { await(func() bool { return s.ends(admin, "raw") == cluster.Records() }) })
	b.ReportMetric(300_000/took, "lines/s")
	time.Sleep(3 * time.Second)
	busy := producer.cpuSoFar()
	time.Sleep(20 * time.Second)
	b.ReportMetric((producer.cpuSoFar()-busy)/20*100, "idle-%cpu")
	b.ReportMetric(producer.peakMB(), "peak-MB")
}

func BenchmarkLiveJobs(b *testing.B) {
	s := newSite(b).onKafka()
	cluster := s.simulate(simulate.Options{Seed: 1, Running: 20_000, Waiting: 80_000, Users: 500})
	admin := kadm.NewClient(s.kafka())
	cluster.write(400_000, 0)
	live := 0
	for _, usage := range cluster.Usage() {
		live += usage.Running + usage.Suspended + usage.Queued
	}
	s.run("topology")
	s.start("produce")
	processor := s.start("process")
	await(func() bool { return s.committed(admin, "process") == cluster.Records() })
	b.ReportMetric(float64(live), "live-jobs")
	b.ReportMetric(processor.peakMB(), "peak-MB")
	processor.kill()
	cluster.write(100, 0)
	restart := seconds(func() {
		processor = s.start("process")
		await(func() bool { return s.committed(admin, "process") == cluster.Records() })
	})
	b.ReportMetric(restart, "restart-s")
	b.ReportMetric(processor.peakMB(), "restarted-MB")
}

// BenchmarkOutage lets the log grow by 100,000 lines while OpenSearch is down, and again while Kafka is.
func BenchmarkOutage(b *testing.B) {
	broker := testenv.PrivateKafka(b, testenv.KafkaOptions{})
	s := newSite(b).set("brokers", broker.Brokers[0], "opensearch", testenv.OpenSearch(b))
	proxy := s.proxy(func(http.ResponseWriter, *http.Request) bool { return false })
	proxy.Start()
	cluster := s.simulate(simulate.Options{Seed: 1})
	cluster.write(20_000, 0)
	running := s.with("opensearch", proxy.URL).start("run")
	s.awaitCount(int(cluster.Runs()))
	logLines := func() int { return strings.Count(running.stderr.String(), "\n") }
	outage := func(name string, begin func()) {
		before := logLines()
		begin()
		for second := range 30 {
			cluster.write(100_000/30, 0)
			time.Sleep(time.Second)
			if second == 14 {
				b.ReportMetric(running.peakMB(), name+"-half-way-MB")
			}
		}
		b.ReportMetric(running.peakMB(), name+"-end-MB")
		b.ReportMetric(float64(logLines()-before), name+"-log-lines")
	}
	outage("opensearch", proxy.Close)
	outage("kafka", broker.Kill)
}

// BenchmarkScale times one processor on lines that are in Kafka already.
func BenchmarkScale(b *testing.B) {
	for _, size := range [][2]int64{{5, 20_000}, {50, 20_000}, {1, 1_000_000}, {1, 10_000_000}} {
		clusters, each := size[0], size[1]
		b.Run(fmt.Sprintf("%d_clusters_of_%d", clusters, each), func(b *testing.B) {
			hub := newSite(b).onKafka().set("kafka_partitions", "6")
			admin := kadm.NewClient(hub.kafka())
			var lines int64
			hub.run("topology")
			for seed := range uint64(clusters) {
				s := hub.sibling()
				cluster := s.simulate(simulate.Options{Seed: seed})
				producer := s.start("produce")
				for cluster.Records() < each {
					step := min(each, 500_000)
					cluster.write(step, 0)
					lines += step
					await(func() bool { return hub.ends(admin, "raw") >= lines })
					files, _ := filepath.Glob(filepath.Join(s.logs, "*"))
					for _, sent := range files[:len(files)-1] {
						os.Remove(sent)
					}
				}
				producer.stop()
			}
			processor := hub.with("prices", filepath.Join(hub.dir, "prices.csv")).start("process")
			took := seconds(func() { await(func() bool { return hub.committed(admin, "process") >= lines }) })
			b.ReportMetric(took, "s")
			b.ReportMetric(float64(lines)/took, "lines/s")
			b.ReportMetric(processor.peakMB(), "peak-MB")
		})
	}
}
