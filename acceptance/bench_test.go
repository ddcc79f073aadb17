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
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Each benchmark is one trial, and reports its own figures.

func init() { scale.patience = 10 * time.Minute }

func (p *process) cpu() float64 {
	return (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
}

// peakMB is the most memory that a running process has had resident.
func (p *process) peakMB() float64 {
	status := testenv.Read(p.t, fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	kB, _ := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	return kB / 1024
}

func (p *process) cpuSoFar() (seconds float64) {
	fields := strings.Fields(testenv.Read(p.t, fmt.Sprintf("/proc/%d/stat", p.Process.Pid)))
	for _, field := range fields[13:15] {
		ticks, _ := strconv.ParseFloat(field, 64)
		seconds += ticks / 100
	}
	return seconds
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func await(done func() bool) {
	for !done() {
		time.Sleep(20 * time.Millisecond)
	}
}

func BenchmarkConvert(b *testing.B) {
	if exec.Command("python3", "-c", "import pbsparse").Run() != nil {
		b.Skip("the peer is missing: pip install pbsparse")
	}
	const lines = 200_000
	s := newSite(b)
	var log strings.Builder
	testenv.Must(b, simulate.WriteLog(&log, simulate.Options{Seed: 1, Records: lines}))
	file := s.file("log", log.String())
	cmd := s.command(testenv.Binary(b), "convert", "--to", "events", file)
	cmd.Stdout = io.Discard
	ours := s.launch(cmd)
	ours.expect(0)
	peer := s.launch(exec.Command("python3", "-c", `import sys, pbsparse
for line in open(sys.argv[1]):
    try: pbsparse.PbsRecord(line, process=True)
    except AttributeError: pass # it cannot process a suspension`, file))
	peer.expect(0)
	b.ReportMetric(float64(log.Len()/lines), "bytes/line")
	b.ReportMetric(lines/ours.cpu(), "lines/cpu-s")
	b.ReportMetric(lines/peer.cpu(), "peer-lines/cpu-s")
	b.ReportMetric(peer.cpu()/ours.cpu(), "x-peer")
}

// bareBulk sends documents that are ready in memory, in requests of the sink's size and number.
func (s *site) bareBulk(documents []string) float64 {
	index, runID := "/bare_"+s.cluster, regexp.MustCompile(`"run_id":("\w+")`)
	s.search(http.MethodPut, index, testenv.Read(s.t, testenv.Root("schemas", "mapping.json")), nil)
	defer s.search(http.MethodDelete, index, "", nil)
	var bodies []string
	for chunk := range slices.Chunk(documents, 1000) {
		var body bytes.Buffer
		for _, document := range chunk {
			fmt.Fprintf(&body, "{\"create\":{\"_id\":%s}}\n%s", runID.FindStringSubmatch(document)[1], document)
		}
		bodies = append(bodies, body.String())
	}
	return seconds(func() {
		var requests errgroup.Group
		requests.SetLimit(2)
		for _, body := range bodies {
			requests.Go(func() error { return s.trySearch(http.MethodPost, index+"/_bulk?filter_path=errors", body, nil) })
		}
		testenv.Must(s.t, requests.Wait())
		s.search(http.MethodPost, index+"/_refresh", "", nil)
	})
}

func BenchmarkIndexing(b *testing.B) {
	const runs = 100_000
	s := newSite(b).onServices()
	s.simulate(simulate.Options{Seed: 1}).write(0, runs)
	documents := slices.Collect(strings.Lines(s.run("convert", "--to", "jobs")))
	s.bareBulk(documents[:runs/3]) // warms OpenSearch up
	bare := s.bareBulk(documents)
	fill := func(figure string, command ...string) float64 {
		return seconds(func() {
			running := s.start(command...)
			await(func() bool { time.Sleep(200 * time.Millisecond); count, _ := s.tryCount(""); return count == runs })
			running.kill()
			b.ReportMetric(running.cpu(), figure+"-own-cpu-s")
		})
	}
	backfill := fill("backfill", "run")

	// The sink alone stands for a site where the other stages do not take OpenSearch's cores.
	s.search(http.MethodDelete, "/qstream_jobs_"+s.cluster+"*", "", nil)
	admin := kadm.NewClient(s.kafka())
	await(func() bool { _, err := admin.DeleteGroup(b.Context(), s.topic("opensearch")); return err == nil })
	sink := fill("sink", "sink", "opensearch")

	replaying := s.start("replay")
	replay := seconds(func() { replaying.awaitSaying("now serves") })
	replaying.expect(0)
	b.ReportMetric(replaying.cpu(), "replay-own-cpu-s")
	bare = (bare + s.bareBulk(documents)) / 2
	b.ReportMetric(runs/bare, "bare-docs/s")
	b.ReportMetric(100*bare/backfill, "backfill-%")
	b.ReportMetric(100*bare/sink, "sink-%")
	b.ReportMetric(100*bare/replay, "replay-%")
}

func BenchmarkProducer(b *testing.B) {
	s := newSite(b).onKafka()
	cluster, admin := s.simulate(simulate.Options{Seed: 1}), kadm.NewClient(s.kafka())
	cluster.write(300_000, 0)
	s.run("topology")
	producer := s.start("produce")
	b.ReportMetric(300_000/seconds(func() { await(func() bool { return s.ends(admin, "raw") == cluster.Records() }) }), "lines/s")
	time.Sleep(3 * time.Second)
	busy := producer.cpuSoFar()
	time.Sleep(20 * time.Second)
	b.ReportMetric((producer.cpuSoFar()-busy)/20*100, "idle-%cpu")
	b.ReportMetric(producer.peakMB(), "peak-MB")
}

func BenchmarkLiveJobs(b *testing.B) {
	s := newSite(b).onKafka()
	cluster, admin := s.simulate(simulate.Options{Seed: 1, Running: 20_000, Waiting: 80_000, Users: 500}), kadm.NewClient(s.kafka())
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
	b.ReportMetric(seconds(func() {
		processor = s.start("process")
		await(func() bool { return s.committed(admin, "process") == cluster.Records() })
	}), "restart-s")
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
	for i, begin := range []func(){proxy.Close, broker.Kill} {
		name, said := []string{"opensearch", "kafka"}[i], strings.Count(running.stderr.String(), "\n")
		begin()
		for second := range 30 {
			cluster.write(100_000/30, 0)
			if time.Sleep(time.Second); second == 14 {
				b.ReportMetric(running.peakMB(), name+"-half-way-MB")
			}
		}
		b.ReportMetric(running.peakMB(), name+"-end-MB")
		b.ReportMetric(float64(strings.Count(running.stderr.String(), "\n")-said), name+"-log-lines")
	}
}

// BenchmarkScale times one processor on lines that are in Kafka already.
func BenchmarkScale(b *testing.B) {
	for _, size := range [][2]int64{{5, 20_000}, {50, 20_000}, {1, 1_000_000}, {1, 10_000_000}} {
		clusters, each := size[0], size[1]
		b.Run(fmt.Sprintf("%d_clusters_of_%d", clusters, each), func(b *testing.B) {
			hub := newSite(b).onKafka().set("kafka_partitions", "6")
			admin, lines := kadm.NewClient(hub.kafka()), int64(0)
			hub.run("topology")
			for seed := range uint64(clusters) {
				s := hub.sibling()
				cluster, producer := s.simulate(simulate.Options{Seed: seed}), s.start("produce")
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
