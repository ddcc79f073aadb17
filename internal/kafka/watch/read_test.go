package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func options(b *kafkatest.Broker) Options {
	return Options{Brokers: b.Config.Brokers, TopicPrefix: b.Config.TopicPrefix, Log: b.Logged.Logger()}
}

func writeJobs(b *kafkatest.Broker, seqs ...int) {
	var values []string
	for _, seq := range seqs {
		values = append(values, message(seq, ""))
	}
	b.WriteValues(kafka.Jobs, values...)
}

// seen gathers the seq of each message that is visited.
type seen struct {
	mu   sync.Mutex
	seqs []int
}

func (s *seen) visit(m Message) error {
	var fields struct{ Seq int }
	err := json.Unmarshal(m.JSON, &fields)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seqs = append(s.seqs, fields.Seq)
	return err
}

func (s *seen) all() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seqs)
}

func readOnce(t *testing.T, o Options) ([]int, error) {
	var s seen
	o.Once = true
	err := Read(t.Context(), o, Jobs, s.visit)
	return s.all(), err
}

func expectOnce(t *testing.T, o Options, want ...int) {
	t.Helper()
	got, err := readOnce(t, o)
	testenv.Must(t, err)
	testenv.Equal(t, "the messages", got, want)
}

func follow(t *testing.T, o Options, s *seen) *kafkatest.Task {
	return kafkatest.Go(t, func(ctx context.Context) error { return Read(ctx, o, Jobs, s.visit) })
}

func TestOnceReadsEveryPartitionToItsEnd(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartPartitioned(t, 3)
	expectOnce(t, options(b))
	b.Write(
		&kgo.Record{Topic: b.Name(kafka.Jobs), Partition: 0, Value: []byte(message(1, ""))},
		&kgo.Record{Topic: b.Name(kafka.Jobs), Partition: 2, Value: []byte(message(1, `,"cluster":"b"`))},
	)
	expectOnce(t, options(b), 1, 1)
}

func TestOnceLeavesOutWhatIsWrittenAfterItBegan(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1, 2)
	b.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.DropControl()
		b.Fake.SleepControl(func() { writeJobs(b, 3) })
		return nil, nil, false
	})
	expectOnce(t, options(b), 1, 2)
}

func TestAWatchBeginsWithTheNextMessageAndEndsWithItsContext(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1)
	fetches := b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
	var s seen
	watching := follow(t, options(b), &s)
	testenv.Eventually(t, "a fetch", func() bool { return fetches.Hits() > 0 })
	writeJobs(b, 2)
	testenv.Eventually(t, "a message", func() bool { return len(s.all()) > 0 })
	testenv.Equal(t, "the error", watching.Stop(), context.Canceled)
	testenv.Equal(t, "the messages", s.all(), []int{2})
}

func TestForeignMessagesAreLoggedAndSkippedAndTombstonesJustSkipped(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Jobs, "not JSON", `{"seq":7}`, `{"schema_version":1,"seq":"8"}`, message(1, ""))
	b.Write(&kgo.Record{Topic: b.Name(kafka.Jobs), Key: []byte("deleted")})
	expectOnce(t, options(b), 1)
	testenv.Equal(t, "warnings", b.Logged.Count("skipping a message that qstream did not write"), 3)
}

func TestACorruptBatchIsLoggedAndReadAgain(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1)
	b.CorruptNextFetch()
	o := options(b)
	o.FromStart = true
	var s seen
	follow(t, o, &s)
	testenv.Eventually(t, "the message", func() bool { return len(s.all()) == 1 })
	testenv.Contains(t, b.Logged.String(), "reading "+b.Name(kafka.Jobs)+" failed", "checksum mismatch")
}

func TestAFetchThatBringsNothingBeforeTheEndIsMadeAgainLarger(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1)
	var limits []int32
	b.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.FetchRequest).Topics[0]
		limits = append(limits, asked.Partitions[0].PartitionMaxBytes)
		if len(limits) > 1 {
			return nil, nil, false
		}
		b.Fake.KeepControl()
		nothing := []kmsg.FetchResponseTopicPartition{{HighWatermark: 1, RecordBatches: []byte{}}}
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: asked.Topic, Partitions: nothing}}
		return response, nil, true
	})
	expectOnce(t, options(b), 1)
	testenv.Equal(t, "the limits", limits, []int32{256 << 10, 64 << 20})
}

func TestAReadThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	_, err := readOnce(t, Options{})
	testenv.Contains(t, fmt.Sprint(err), "no brokers to read from: give --brokers")

	b := kafkatest.Start(t)
	o := options(b)
	o.User = "ada"
	testenv.Contains(t, fmt.Sprint(Read(t.Context(), o, Rejects, nil)), "rejects name no user")

	o.TopicPrefix = ""
	_, err = readOnce(t, o)
	testenv.Contains(t, fmt.Sprint(err), "topic qstream.jobs does not exist; check --topic-prefix")

	writeJobs(b, 1)
	b.Fail(kmsg.Fetch, kerr.TopicAuthorizationFailed, -1)
	_, err = readOnce(t, options(b))
	testenv.Contains(t, fmt.Sprint(err), "needs the right to Read topic "+b.Name(kafka.Jobs))
}

func TestOnlyAReadThatIsToEndGivesUpOnAnOutage(t *testing.T) {
	for once, want := range map[bool]string{true: "reading: EOF", false: "<nil>"} {
		synctest.Test(t, func(t *testing.T) {
			b := brokers{log: slog.New(slog.DiscardHandler), once: once}
			over := time.Now().Add(time.Minute)
			err := b.retry(t.Context(), "reading", func() error {
				if time.Now().Before(over) {
					return io.EOF
				}
				return nil
			})
			testenv.Equal(t, "the error", fmt.Sprint(err), want)
		})
	}
}

func TestEachMechanismLogsIn(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{config.Plain, config.Scram256, config.Scram512} {
		b := kafkatest.StartEmpty(t, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "ada", "secret"))
		testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Jobs), 1, nil))
		b.Config.Kafka.SASL = config.SASL{Mechanism: mechanism, Username: "ada", Password: "secret"}
		o, err := OptionsFrom(t.Context(), b.Config)
		testenv.Must(t, err)
		expectOnce(t, o)
	}
}

func TestAPasswordThatSCRAMForbidsIsNotQuoted(t *testing.T) {
	t.Parallel()
	cfg := config.Default()
	cfg.Kafka.SASL = config.SASL{Mechanism: config.Scram512, Username: "ada", Password: "hunter\a"}
	_, err := OptionsFrom(t.Context(), cfg)
	testenv.Contains(t, fmt.Sprint(err), "a character that SCRAM forbids")
	testenv.Equal(t, "quoted", strings.Contains(fmt.Sprint(err), "hunter"), false)
}

func TestAReadEndsAtABatchThatCompactionHasEmptied(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1, 2, 3)
	b.EmptyLastBatch(0, 3)
	expectOnce(t, options(b))
}

func TestAThrottledLoginIsMadeAgain(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartWithLogin(t)
	writeJobs(b, 1)
	o, err := OptionsFrom(t.Context(), b.Config)
	testenv.Must(t, err)
	o.Log = b.Logged.Logger()
	throttled := b.ThrottleLogins(3)
	expectOnce(t, o, 1)
	o.Group = "readers"
	expectOnce(t, o, 1)
	testenv.Equal(t, "some logins were throttled", throttled.Load() > 0, true)
}

func TestAGroupsSessionTimeoutCanBeRaised(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t, kfake.GroupMinSessionTimeout(20*time.Second))
	writeJobs(b, 1)
	o := options(b)
	o.Group = "readers"
	_, err := readOnce(t, o)
	testenv.Contains(t, fmt.Sprint(err), "set kafka.session_timeout")
	o.SessionTimeout = 20 * time.Second
	expectOnce(t, o, 1)
}
