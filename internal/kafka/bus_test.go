package kafka

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// rig is a bus on a broker in this process, and what it has logged.
type rig struct {
	*Bus
	t      *testing.T
	broker *kfake.Cluster

	mu     sync.Mutex
	logged strings.Builder
}

func newRig(t *testing.T) *rig {
	cfg := config.Default()
	cfg.TopicPrefix = testenv.Name(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, cfg.TopicPrefix+".raw"))
	testenv.Must(t, err)
	t.Cleanup(broker.Close)
	cfg.Brokers = broker.ListenAddrs()

	r := &rig{t: t, broker: broker}
	r.Bus, err = Open(t.Context(), cfg, slog.New(slog.NewTextHandler(r, nil)))
	testenv.Must(t, err)
	t.Cleanup(r.Close)
	testenv.Must(t, r.Describe(t.Context()))
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) linesWith(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.logged.String(), text)
}

func (r *rig) send(values ...string) {
	client, err := r.Client()
	testenv.Must(r.t, err)
	defer client.Close()
	for _, value := range values {
		testenv.Must(r.t, Send(r.t.Context(), client, r.Record(Raw, job.Source{Cluster: "c"}, "key", []byte(value))))
	}
}

func (r *rig) scan(from, to int64) (values []string) {
	testenv.Must(r.t, r.Scan(r.t.Context(), Raw, 0, from, to, func(record *kgo.Record) error {
		values = append(values, string(record.Value))
		return nil
	}))
	return values
}

func TestScanStopsBeforeItsEnd(t *testing.T) {
	r := newRig(t)
	r.send("a", "b", "c", "d")
	testenv.Equal(t, "offsets 1 and 2", r.scan(1, 3), []string{"b", "c"})
	testenv.Equal(t, "no offsets", len(r.scan(4, 4)), 0)
}

func TestACorruptBatchIsLoggedOnceAndReadAgain(t *testing.T) {
	r := newRig(t)
	r.send("a")
	corrupt := func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.FetchRequest).Topics[0]
		batch := kmsg.RecordBatch{Length: 49, Magic: 2, CRC: 1}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark = 1
		partition.RecordBatches = batch.AppendTo(nil)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{
			{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}},
		}
		return response, nil, true
	}
	for range 2 {
		r.broker.ControlKey(int16(kmsg.Fetch), corrupt)
	}
	testenv.Equal(t, "the records", r.scan(0, 1), []string{"a"})
	testenv.Equal(t, "warnings", r.linesWith("cannot read "+r.Name(Raw)), 1)
	testenv.Equal(t, "their cause", r.linesWith("does not match calculated crc"), 1)
}

func TestLostRecordsAreLogged(t *testing.T) {
	r := newRig(t)
	loss := &kgo.ErrDataLoss{Topic: "raw", Partition: 3, ResetTo: 70, ConsumedTo: 90}
	testenv.Must(t, r.checkFailure(kgo.FetchError{Topic: "raw", Partition: 3, Err: loss}))
	testenv.Equal(t, "errors", r.linesWith(`had acknowledged" topic=raw partition=3 from=70 to=90`), 1)
}

func TestAFailedCommitIsLoggedAndMadeAgain(t *testing.T) {
	r := newRig(t)
	r.send("a", "b")
	r.broker.ControlKey(int16(kmsg.OffsetCommit), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.OffsetCommitRequest).Topics[0]
		refusal := []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.InvalidCommitOffsetSize.Code}}
		response := request.ResponseKind().(*kmsg.OffsetCommitResponse)
		response.Topics = []kmsg.OffsetCommitResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: refusal}}
		return response, nil, true
	})

	ctx, stop := context.WithCancel(t.Context())
	var member sync.WaitGroup
	defer member.Wait()
	defer stop()
	member.Go(func() {
		_ = r.Share(ctx, Processors, Raw, func(ctx context.Context, claim *Claim) error {
			claim.Commit(2)
			<-ctx.Done()
			return nil
		})
	})
	testenv.Eventually(t, "the commit", func() bool {
		next, err := r.Committed(ctx, Processors, Raw, 0)
		return err == nil && next == 2
	})
	testenv.Equal(t, "warnings", r.linesWith("cannot commit what has been read"), 1)
}

func TestTheClientSaysWhyItCannotConnect(t *testing.T) {
	r := newRig(t)
	r.broker.Close()
	client, err := r.Client()
	testenv.Must(t, err)
	defer client.Close()
	for range 2 {
		if client.Ping(t.Context()) == nil {
			t.Fatal("a closed broker answered")
		}
	}
	testenv.Equal(t, "warnings", r.linesWith("Kafka client: unable to open connection to broker"), 1)
}
