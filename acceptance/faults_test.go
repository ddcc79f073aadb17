package acceptance_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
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

// fault is one kind of fault. Its inject returns once the fault is over, though the pipeline may still be behind.
type fault struct {
	name string
	// weight is about how many of 1,000 faults are of this kind. One that takes ten seconds or more has 5 at most.
	weight int
	trials trials
	inject func()
}

// trials says which trials have a fault.
type trials int

const (
	everyTrial trials = iota
	fullTrial
)

// kinds is the table of faults.
func (tr *trial) kinds() []fault {
	return []fault{
		{"kill produce", 170, everyTrial, func() { tr.kill(producerStage) }},
		{"kill the sink", 170, everyTrial, func() { tr.kill(sinkStage) }},
		{"kill a processor", 200, everyTrial, func() { tr.kill(firstProcessor + tr.random.IntN(2)) }},
		{"freeze each processor", 4, everyTrial, tr.freezeEachProcessor},
		{"cut Kafka's connections", 150, everyTrial, func() { tr.anyKafkaRelay().cut() }},
		{"delay Kafka's connections", 60, everyTrial, func() { tr.anyKafkaRelay().slow(tr.pause) }},
		{"cut OpenSearch's connections", 110, everyTrial, tr.searchRelay.cut},
		{"delay OpenSearch's connections", 40, everyTrial, func() { tr.searchRelay.slow(tr.pause) }},
		{"answer 429", 30, everyTrial, func() { tr.refuse(http.StatusTooManyRequests) }},
		{"answer 503", 30, everyTrial, func() { tr.refuse(http.StatusServiceUnavailable) }},
		{"block the index as a full disk does", 25, everyTrial, tr.blockIndex},
		{"kill a broker", 2, fullTrial, func() { tr.killBroker(tr.anyBroker) }},
		{"kill a partition's leader", 4, fullTrial, func() { tr.killBroker(tr.anyLeader) }},
		{"kill a group's coordinator", 3, fullTrial, func() { tr.killBroker(tr.anyCoordinator) }},
		{"restart a broker", 1, fullTrial, tr.restartBroker},
		{"kill OpenSearch", 1, fullTrial, tr.killOpenSearch},
	}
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
	kafkaRelays     []*relay
	searchRelay     *relay
	// refusal is the status with which OpenSearch seems to answer, unless it is zero.
	refusal atomic.Int64

	// Only the full trial has these. A broker's index is its node id.
	brokers []*testenv.KafkaServer
	admin   *kadm.Client
	search  *testenv.OpenSearchServer
	second  *simulation
	// oldNames are those that the second cluster has had by mistake.
	oldNames []*site
}

func newTrial(t *testing.T) *trial {
	tr := &trial{
		random: rand.New(rand.NewPCG(*faultSeed, 0)),
		direct: newSite(t).set("topic_prefix", "qstream", "kafka_partitions", "2"),
	}
	if scale.full {
		tr.startThreeBrokers()
		tr.search = testenv.PrivateOpenSearch(t)
		tr.direct.set("opensearch", tr.search.URL)
	} else {
		tr.startOneBroker()
		tr.direct.set("opensearch", testenv.OpenSearch(t))
	}
	tr.cluster = tr.direct.simulate(simulate.Options{Seed: *faultSeed})

	proxy := tr.direct.proxy(func(w http.ResponseWriter, r *http.Request) bool {
		status := int(tr.refusal.Load())
		if status != 0 {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
		}
		return status != 0
	})
	proxy.Start()
	tr.searchRelay = newRelay(t, testenv.FreeAddress(t), proxy.Listener.Addr().String())
	tr.relayed = tr.direct.with("opensearch", "http://"+tr.searchRelay.address)
	for _, stage := range []string{"produce", "sink opensearch", "process", "process"} {
		tr.stages = append(tr.stages, tr.relayed.start(strings.Fields(stage)...))
	}
	if scale.full {
		tr.startSecondCluster()
	}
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

func (tr *trial) killOpenSearch() {
	tr.search.Kill()
	tr.search.Start()
}

func (tr *trial) refuse(status int64) {
	tr.refusal.Store(status)
	tr.pause()
	tr.refusal.Store(0)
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
	var schedule, weighted []fault
	for _, f := range append(tr.kinds(), tr.accidents()...) {
		if f.trials == fullTrial && !scale.full {
			continue
		}
		schedule = append(schedule, f)
		for range f.weight {
			weighted = append(weighted, f)
		}
	}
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

// tally has the time that each fault took, by its kind.
type tally map[string][]time.Duration

func (made tally) String() string {
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(made)) {
		var total time.Duration
		for _, took := range made[name] {
			total += took
		}
		fmt.Fprintf(&table, "\n%5d in %5.1f s  %s", len(made[name]), total.Seconds(), name)
	}
	return table.String()
}

func TestFaultsLoseNothingAndDoubleNothing(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	schedule := tr.schedule()
	made := tally{}
	defer func() { t.Logf("the faults made with seed %d:%v", *faultSeed, made) }()
	for _, f := range schedule {
		tr.cluster.write(scale.records/int64(len(schedule)), 0)
		tr.pause()
		began := time.Now()
		f.inject()
		made[f.name] = append(made[f.name], time.Since(began))
	}

	s := tr.direct
	indexed, _ := s.tryCount("") // only for the log
	t.Logf("%d of %d runs were indexed when the faults ended", indexed, tr.cluster.Runs())
	if scale.full {
		s.mend()
		tr.mendSecondCluster()
		tr.second.site.awaitWhole()
		for _, old := range tr.oldNames {
			old.mend()
			testenv.Equal(t, "runs under a name that was forgotten", old.count(""), 0)
		}
	}
	tr.awaitAllRuns()
	for _, stage := range tr.stages {
		stage.stop()
	}
	s.run("run", "--once") // the lines after the last run's end
	testenv.Must(t, errors.Join(s.checkIndex(), s.checkEvents(), s.checkUsage()))
	s.run("verify")
	t.Logf("%d faults over %d records and %d runs; the raw topic has %d lines with the repeats",
		len(schedule), tr.cluster.Records(), tr.cluster.Runs(), s.ends(kadm.NewClient(s.kafka()), "raw"))
}
