package acceptance_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

type fault struct {
	name   string
	weight int
	inject func()
}

// These index trial.stages.
const (
	producerStage = iota
	sinkStage
	firstProcessor
	secondProcessor
)

// trial is a pipeline of separate processes, with something between it and each service.
type trial struct {
	// direct reaches OpenSearch without the faults.
	direct, relayed *site
	random          *rand.Rand
	cluster         *simulation
	stages          []*process
	faults          []fault
}

func inOrder(steps ...func()) func() {
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func newTrial(t *testing.T) *trial {
	address := testenv.FreeAddress(t)
	advertised := "advertised.listeners=PLAINTEXT://" + address
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{Properties: []string{advertised}})
	kafka := newRelay(t, address, broker.Brokers[0])
	tr := &trial{
		random: rand.New(rand.NewPCG(*faultSeed, 0)),
		direct: newSite(t).set("brokers", address, "topic_prefix", "qstream", "kafka_partitions", "2"),
	}
	if scale.restarts {
		search := testenv.PrivateOpenSearch(t)
		tr.direct.set("opensearch", search.URL)
		tr.faults = []fault{
			{"kill the broker", 1, inOrder(broker.Kill, broker.Start)},
			{"restart the broker", 1, inOrder(broker.Stop, broker.Start)},
			{"kill OpenSearch", 1, inOrder(search.Kill, search.Start)},
		}
	} else {
		tr.direct.set("opensearch", testenv.OpenSearch(t))
	}
	tr.cluster = tr.direct.simulate(simulate.Options{Seed: *faultSeed})

	var refusal atomic.Int64
	proxy := tr.direct.proxy(func(w http.ResponseWriter, r *http.Request) bool {
		status := int(refusal.Load())
		if status != 0 {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
		}
		return status != 0
	})
	proxy.Start()
	search := newRelay(t, testenv.FreeAddress(t), proxy.Listener.Addr().String())
	tr.relayed = tr.direct.with("opensearch", "http://"+search.address)
	for _, stage := range []string{"produce", "sink opensearch", "process", "process"} {
		tr.stages = append(tr.stages, tr.relayed.start(strings.Fields(stage)...))
	}

	answer := func(status int64) func() {
		return func() {
			refusal.Store(status)
			tr.pause()
			refusal.Store(0)
		}
	}
	tr.faults = append(tr.faults, []fault{
		{"kill produce", 10, func() { tr.kill(producerStage) }},
		{"kill the sink", 10, func() { tr.kill(sinkStage) }},
		{"kill a processor", 14, func() { tr.kill(firstProcessor + tr.random.IntN(2)) }},
		{"freeze each processor", 2, tr.freezeEachProcessor},
		{"cut Kafka's connections", 8, kafka.cut},
		{"delay Kafka's connections", 4, func() { kafka.slow(tr.pause) }},
		{"cut OpenSearch's connections", 6, search.cut},
		{"delay OpenSearch's connections", 3, func() { search.slow(tr.pause) }},
		{"answer 429", 3, answer(http.StatusTooManyRequests)},
		{"answer 503", 3, answer(http.StatusServiceUnavailable)},
		{"block the index as a full disk does", 3, tr.blockIndex},
	}...)
	return tr
}

func (tr *trial) pause() { time.Sleep(time.Duration(tr.random.IntN(800)) * time.Millisecond) }

func (tr *trial) kill(stage int) {
	p := tr.stages[stage]
	if p.hasEnded() {
		p.t.Fatalf("%s ended by itself", p.Args[1:])
	}
	p.kill()
	tr.stages[stage] = tr.relayed.start(p.Args[1:]...)
}

func (tr *trial) blockIndex() {
	s := tr.direct
	setBlock := func(value string) {
		setting := `{"index.blocks.read_only_allow_delete":` + value + `}`
		testenv.Eventually(s.t, "the index", func() bool {
			return s.trySearch(http.MethodPut, "/"+s.alias()+"/_settings", setting, nil) == nil
		})
	}
	setBlock("true")
	tr.pause()
	setBlock("null")
}

func (tr *trial) freezeEachProcessor() {
	tr.freeze(firstProcessor)
	tr.freeze(secondProcessor)
}

// freeze stops a processor until the group has given its partitions to the other.
func (tr *trial) freeze(stage int) {
	tr.direct.awaitMembers("process", 2)
	tr.cluster.write(2000, 0)
	tr.stages[stage].signal(syscall.SIGSTOP)
	tr.direct.awaitMembers("process", 1)
	tr.cluster.write(500, 0)
	tr.pause()
	tr.stages[stage].signal(syscall.SIGCONT)
}

// schedule has each fault at least once, and the rest by their weights.
func (tr *trial) schedule() []fault {
	var weighted []fault
	for _, f := range tr.faults {
		for range f.weight {
			weighted = append(weighted, f)
		}
	}
	schedule := slices.Clone(tr.faults)
	for len(schedule) < scale.faults {
		schedule = append(schedule, weighted[tr.random.IntN(len(weighted))])
	}
	tr.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	return schedule
}

// awaitAllRuns waits for as long as the index gains documents, since a large trial outlasts any one timeout.
func (tr *trial) awaitAllRuns() {
	s := tr.direct
	count, _ := s.tryCount("") // an error counts as no gain
	for count != int(tr.cluster.Runs()) {
		last := count
		testenv.Eventually(s.t, fmt.Sprint("more than ", last, " of ", tr.cluster.Runs(), " documents"), func() bool {
			count, _ = s.tryCount("")
			return count > last
		})
	}
}

func TestFaultsLoseNothingAndDoubleNothing(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	schedule := tr.schedule()
	injected := map[string]int{}
	for _, f := range schedule {
		tr.cluster.write(scale.records/int64(len(schedule)), 0)
		tr.pause()
		f.inject()
		injected[f.name]++
	}

	s := tr.direct
	tr.awaitAllRuns()
	for _, stage := range tr.stages {
		stage.stop()
	}
	s.run("run", "--once") // the lines after the last run's end
	testenv.Must(t, errors.Join(s.checkIndex(), s.checkEvents(), s.checkUsage()))
	t.Logf("%d faults over %d records and %d runs; the raw topic has %d lines with the repeats: %v",
		len(schedule), tr.cluster.Records(), tr.cluster.Runs(), s.ends(kadm.NewClient(s.kafka()), "raw"), injected)
}

// The group's offset is moved to where a stage would leave it that committed first and then died.
func TestTheChecksNoticeAnEarlyCommit(t *testing.T) {
	t.Parallel()
	for group, topic := range map[string]string{"process": "raw", "opensearch": "jobs"} {
		s := newSite(t).onServices()
		cluster := s.simulate(simulate.Options{Seed: 1})
		admin := kadm.NewClient(s.kafka())
		cluster.write(300, 0)
		s.run("run", "--once")
		cluster.write(300, 0)
		if group == "opensearch" {
			s.with("opensearch", "").run("run", "--once")
		} else {
			producer := s.start("produce")
			testenv.Eventually(t, "the lines", func() bool { return s.ends(admin, "raw") == cluster.Records() })
			producer.stop()
		}
		var early kadm.Offsets
		early.AddOffset(s.topic(topic), 0, s.ends(admin, topic), -1)
		testenv.Eventually(t, "the group to be empty", func() bool {
			return admin.CommitAllOffsets(t.Context(), s.topic(group), early) == nil
		})
		cluster.write(300, 0)
		s.run("run", "--once")
		testenv.Equal(t, "the index differs after an early commit by "+group, s.checkIndex() != nil, true)
		testenv.Equal(t, "events differ after an early commit by "+group, s.checkEvents() != nil, group == "process")
	}
}
