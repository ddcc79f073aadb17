package acceptance_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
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

// trial is a pipeline of separate processes, with something between it and each service.
type trial struct {
	// direct reaches OpenSearch without the faults.
	direct, relayed *site
	dice            *rand.Rand
	cluster         *simulation
	stages          []*process
	faults          []fault
}

func newTrial(t *testing.T) *trial {
	address := testenv.FreeAddress(t)
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{Properties: []string{"advertised.listeners=PLAINTEXT://" + address}})
	kafka := newRelay(t, address, broker.Brokers[0])
	tr := &trial{dice: rand.New(rand.NewPCG(*faultSeed, 0)), direct: newSite(t).set("brokers", address, "topic_prefix", "qstream", "kafka_partitions", "2")}
	if scale.restarts {
		search := testenv.PrivateOpenSearch(t)
		tr.direct.set("opensearch", search.URL)
		tr.faults = []fault{
			{"kill the broker", 1, func() { broker.Kill(); broker.Start() }},
			{"restart the broker", 1, func() { broker.Stop(); broker.Start() }},
			{"kill OpenSearch", 1, func() { search.Kill(); search.Start() }},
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

	answer := func(status int64) func() { return func() { refusal.Store(status); tr.pause(); refusal.Store(0) } }
	block := func(value string) {
		testenv.Eventually(t, "the index", func() bool {
			return tr.direct.trySearch(http.MethodPut, "/"+tr.direct.alias()+"/_settings", `{"index.blocks.read_only_allow_delete":`+value+`}`, nil) == nil
		})
	}
	tr.faults = append(tr.faults, []fault{
		{"kill produce", 10, func() { tr.kill(0) }},
		{"kill the sink", 10, func() { tr.kill(1) }},
		{"kill a processor", 14, func() { tr.kill(2 + tr.dice.IntN(2)) }},
		{"freeze each processor", 2, func() { tr.freeze(2); tr.freeze(3) }},
		{"cut Kafka's connections", 8, kafka.cut},
		{"delay Kafka's connections", 4, func() { kafka.slow(tr.pause) }},
		{"cut OpenSearch's connections", 6, search.cut},
		{"delay OpenSearch's connections", 3, func() { search.slow(tr.pause) }},
		{"answer 429", 3, answer(http.StatusTooManyRequests)},
		{"answer 503", 3, answer(http.StatusServiceUnavailable)},
		{"block the index as a full disk does", 3, func() { block("true"); tr.pause(); block("null") }},
	}...)
	return tr
}

func (tr *trial) pause() { time.Sleep(time.Duration(tr.dice.IntN(800)) * time.Millisecond) }

func (tr *trial) kill(stage int) {
	p := tr.stages[stage]
	if p.hasEnded() {
		p.t.Fatalf("%s ended by itself", p.Args[1:])
	}
	p.kill()
	tr.stages[stage] = tr.relayed.start(p.Args[1:]...)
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

func TestFaultsLoseNothingAndDoubleNothing(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	// Each fault comes at least once.
	schedule, deck := append([]fault{}, tr.faults...), []fault{}
	for _, f := range tr.faults {
		for range f.weight {
			deck = append(deck, f)
		}
	}
	for len(schedule) < scale.faults {
		schedule = append(schedule, deck[tr.dice.IntN(len(deck))])
	}
	tr.dice.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	injected := map[string]int{}
	for _, f := range schedule {
		tr.cluster.write(scale.records/int64(len(schedule)), 0)
		tr.pause()
		f.inject()
		injected[f.name]++
	}

	s := tr.direct
	for last := -1; ; { // for as long as it gains
		count, _ := s.tryCount("")
		if count == int(tr.cluster.Runs()) {
			break
		}
		testenv.Eventually(t, fmt.Sprint("more than ", last, " of ", tr.cluster.Runs(), " documents"), func() bool { count, _ = s.tryCount(""); return count > last })
		last = count
	}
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
		cluster, admin := s.simulate(simulate.Options{Seed: 1}), kadm.NewClient(s.kafka())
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
		testenv.Eventually(t, "the group to be empty", func() bool { return admin.CommitAllOffsets(t.Context(), s.topic(group), early) == nil })
		cluster.write(300, 0)
		s.run("run", "--once")
		testenv.Equal(t, "the index and the events differ after an early commit by "+group,
			[]bool{s.checkIndex() != nil, s.checkEvents() != nil}, []bool{true, group == "process"})
	}
}
