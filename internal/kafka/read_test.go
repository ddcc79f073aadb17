package kafka_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func scan(t *testing.T, b *kafkatest.Broker, from, to int64) (values []string, err error) {
	err = b.Scan(t.Context(), kafka.Raw, 0, from, to, func(record *kgo.Record) error {
		values = append(values, string(record.Value))
		return nil
	})
	return values, err
}

func mustScan(t *testing.T, b *kafkatest.Broker, from, to int64) []string {
	values, err := scan(t, b, from, to)
	testenv.Must(t, err)
	return values
}

func TestScanStopsBeforeItsEnd(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b", "c", "d")
	testenv.Equal(t, "offsets 1 and 2", mustScan(t, b, 1, 3), []string{"b", "c"})
	testenv.Equal(t, "up to the topic's end", mustScan(t, b, 3, 4), []string{"d"})
	testenv.Equal(t, "no offsets", mustScan(t, b, 4, 4), nil)
}

func TestScanStopsAtTheVisitorsError(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b")
	err := b.Scan(t.Context(), kafka.Raw, 0, 0, 2, func(*kgo.Record) error { return io.ErrShortWrite })
	testenv.Equal(t, "the error", err, io.ErrShortWrite)
}

func TestScanEndsWithItsContext(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	waiting := kafkatest.Go(t, func(ctx context.Context) error { return b.Scan(ctx, kafka.Raw, 0, 0, 1, nil) })
	testenv.Equal(t, "the error", waiting.Stop(), context.Canceled)
}

func TestACorruptBatchIsLoggedOnceAndReadAgain(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a")
	b.CorruptNextFetch()
	b.CorruptNextFetch()
	testenv.Equal(t, "the records", mustScan(t, b, 0, 1), []string{"a"})
	testenv.Equal(t, "warnings", b.Logged.Count("cannot read "+b.Name(kafka.Raw)), 1)
	testenv.Equal(t, "their cause", b.Logged.Count("does not match calculated crc"), 1)
}

func TestLostRecordsAreLogged(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	loss := &kgo.ErrDataLoss{Topic: "raw", Partition: 3, ResetTo: 70, ConsumedTo: 90}
	testenv.Must(t, b.CheckFailure(kgo.FetchError{Topic: "raw", Partition: 3, Err: loss}))
	testenv.Equal(t, "errors", b.Logged.Count(`had acknowledged" topic=raw partition=3 from=70 to=90`), 1)
}

func TestATopicThatWasMadeAgainEndsTheRead(t *testing.T) {
	t.Parallel()
	err := kafkatest.Start(t).CheckFailure(kgo.FetchError{Err: kerr.UnknownTopicID})
	testenv.Contains(t, fmt.Sprint(err), "made again; restart qstream")
}

func TestARefusalEndsTheRead(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a")
	b.Fail(kmsg.Fetch, kerr.TopicAuthorizationFailed, 1)
	_, err := scan(t, b, 0, 1)
	testenv.Contains(t, fmt.Sprint(err), "reading "+b.Name(kafka.Raw), "TOPIC_AUTHORIZATION_FAILED")
}

func TestSpanOutlastsAFailureButNotARefusal(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b", "c")
	testenv.Must(t, b.Fake.DeleteRecords(b.Name(kafka.Raw), 0, 1))
	b.Fail(kmsg.ListOffsets, kerr.UnknownServerError, 1)
	start, end, err := b.Span(t.Context(), kafka.Raw, 0)
	testenv.Must(t, err)
	testenv.Equal(t, "the span", []int64{start, end}, []int64{1, 3})
	testenv.Equal(t, "warnings", b.Logged.Count("failed; retrying until it works"), 1)

	b.Fail(kmsg.ListOffsets, kerr.TopicAuthorizationFailed, 1)
	_, _, err = b.Span(t.Context(), kafka.Raw, 0)
	testenv.Equal(t, "a refusal", kafka.Refused(err), true)
}

func TestOffsetAtFindsTheFirstRecordSinceATimeOrElseTheEnd(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	now := time.Now()
	for _, age := range []time.Duration{3 * time.Minute, time.Minute} {
		b.Write(&kgo.Record{Topic: b.Name(kafka.Raw), Timestamp: now.Add(-age)})
	}
	for age, want := range map[time.Duration]int64{4 * time.Minute: 0, 2 * time.Minute: 1, 0: 2} {
		offset, err := b.OffsetAt(t.Context(), kafka.Raw, 0, now.Add(-age))
		testenv.Must(t, err)
		testenv.Equal(t, age.String(), offset, want)
	}
}

func TestScanEndsAtABatchThatCompactionHasEmptied(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.EmptyLastBatch(3, 5)
	testenv.Equal(t, "the records", mustScan(t, b, 3, 5), nil)
}

func TestScanGoesOnFromTheFirstRecordThatIsLeft(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b", "c")
	testenv.Must(t, b.Fake.DeleteRecords(b.Name(kafka.Raw), 0, 2))
	testenv.Equal(t, "the records", mustScan(t, b, 0, 3), []string{"c"})
}

func TestScanBeyondThePartitionsEndIsAnError(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a")
	_, err := scan(t, b, 5, 6)
	testenv.Contains(t, fmt.Sprint(err), "has lost records")
}

func TestScanFollowsALeaderThatMoves(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartEmpty(t, kfake.NumBrokers(2))
	name := b.Name(kafka.Raw)
	testenv.Must(t, b.Fake.CreateTopic(name, 1, nil))
	testenv.Must(t, b.Describe(t.Context()))
	b.WriteValues(kafka.Raw, "a")
	var values []string
	err := b.Scan(t.Context(), kafka.Raw, 0, 0, 2, func(record *kgo.Record) error {
		values = append(values, string(record.Value))
		if record.Offset == 0 {
			testenv.Must(t, b.Fake.MoveTopicPartition(name, 0, 1-b.Fake.LeaderFor(name, 0)))
			b.WriteValues(kafka.Raw, "b")
		}
		return nil
	})
	testenv.Must(t, err)
	testenv.Equal(t, "the records", values, []string{"a", "b"})
}

func TestScanDoesNotGoOnInATopicThatWasMadeAgain(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a")
	err := b.Scan(t.Context(), kafka.Raw, 0, 0, 2, func(*kgo.Record) error {
		testenv.Must(t, b.Fake.DeleteTopic(b.Name(kafka.Raw)))
		return b.Fake.CreateTopic(b.Name(kafka.Raw), 1, nil)
	})
	testenv.Contains(t, fmt.Sprint(err), "made again; restart qstream")
}
