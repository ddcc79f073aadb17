//go:build bench

package acceptance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// lineSignal is a writer that sends a signal for each line.
type lineSignal chan struct{}

func (l lineSignal) Write(p []byte) (int, error) {
	for range strings.Count(string(p), "\n") {
		l <- struct{}{}
	}
	return len(p), nil
}

// BenchmarkLineToAlter goes through three processes and Kafka. The alter leaves as a dry run's line.
func BenchmarkLineToAlter(b *testing.B) {
	s := newSite(b).onKafka().set("kafka_partitions", "6")
	other := s.sibling()
	for other.partition(6) == s.partition(6) {
		other = s.sibling()
	}
	backlog := other.simulate(simulate.Options{Seed: 1})
	backlog.write(600_000, 0)
	s.log("Q 0 ada")
	s.start("produce")
	other.start("process")
	alters := make(lineSignal, 100)
	sink := s.command(testenv.Binary(b), "sink", "qalter", "--dry-run")
	sink.Stdout = alters
	s.launch(sink)
	<-alters
	id := 0
	change := func(int) { // starts and ends by turns, each of which moves the waiting job's rung
		id++
		s.log(fmt.Sprint([]string{"E", "S"}[id%2], " ", (id+1)/2, " ada"))
		<-alters
	}
	measure(b, "quiet", 10*time.Millisecond, times(1000), change)

	// The floor is Kafka's own time for the two hops.
	admin := kadm.NewClient(s.kafka())
	_, err := admin.CreateTopic(b.Context(), 1, 1, nil, s.topic("floor"))
	testenv.Must(b, err)
	bare := s.kafka(kgo.ProducerLinger(0), kgo.ConsumeTopics(s.topic("floor")))
	measure(b, "floor", 10*time.Millisecond, times(300), func(int) {
		for range 2 {
			bare.Produce(b.Context(), &kgo.Record{Topic: s.topic("floor"), Value: make([]byte, 1000)}, nil)
			bare.PollFetches(b.Context())
		}
	})

	other.start("produce")
	isBackfilling := func(done int) bool { // asks Kafka only now and then
		return done%20 != 0 || s.committed(admin, "process") < backlog.Records()
	}
	measure(b, "backfill", 10*time.Millisecond, isBackfilling, change)
}

func BenchmarkLineToSearchable(b *testing.B) {
	s := newSite(b).onServices()
	s.log("E 0 ada")
	s.start("run")
	s.awaitCount(1)
	// Ends come evenly, whatever the phase of OpenSearch's refresh.
	const runs = 400
	written := make(chan time.Time, runs)
	go func() {
		for id := range runs {
			time.Sleep(53 * time.Millisecond)
			written <- time.Now()
			s.log(fmt.Sprint("E ", id+1, " ada"))
		}
	}()
	var took []float64
	await(func() bool {
		count := s.count("")
		for len(took) < count-1 {
			took = append(took, 1000*time.Since(<-written).Seconds())
		}
		return len(took) == runs
	})
	reportSpread(b, "searchable", took)
}
