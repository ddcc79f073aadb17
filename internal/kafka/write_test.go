package kafka_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

var source = job.Source{Cluster: "hpc1", Scheduler: "pbs"}

func newClient(t *testing.T, b *kafkatest.Broker) *kgo.Client {
	client, err := b.Client()
	testenv.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestARecordThatIsRefusedIsAnErrorWithItsRemedy(t *testing.T) {
	t.Parallel()
	for refusal, want := range map[*kerr.Error]string{
		kerr.MessageTooLarge:          "; raise the topic's max.message.bytes to ",
		kerr.TopicAuthorizationFailed: "TOPIC_AUTHORIZATION_FAILED",
	} {
		b := kafkatest.Start(t)
		b.Fail(kmsg.Produce, refusal, -1)
		err := kafka.Send(t.Context(), newClient(t, b), b.Record(kafka.Jobs, source, "key", nil))
		testenv.Contains(t, fmt.Sprint(err), "writing to "+b.Name(kafka.Jobs), want)
	}
}

func TestAStopDoesNotWaitForAWriteInFlight(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	ctx, stop := context.WithCancel(t.Context())
	b.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		stop()
		return nil, nil, true // never answered
	})
	err := kafka.Send(ctx, newClient(t, b), b.Record(kafka.Jobs, source, "key", nil))
	testenv.Equal(t, "the error", err, context.Canceled)
}

func TestTheGraceEndsThreeSecondsAfterAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		began := time.Now()
		graceful, cancel := kafka.WithGrace(ctx)
		defer cancel()
		<-graceful.Done()
		testenv.Equal(t, "its end", time.Since(began), 63*time.Second)
	})
}

func TestNoticesAndRejectsNameTheirSource(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	sent := wire.Notice{Source: source, Resend: true}
	testenv.Must(t, b.Notify(t.Context(), newClient(t, b), sent))
	notice := b.ReadAll(kafka.Snapshots)[0]
	received, err := wire.Decode[wire.Notice](notice.Value)
	testenv.Must(t, err)
	testenv.Equal(t, "the notice", received, sent)
	testenv.Equal(t, "its source", kafka.SourceOf(notice), source)

	envelope := schemas.Envelope{Cluster: "hpc1", Scheduler: "pbs"}
	b.Write(b.RejectRecord(schemas.Reject{Envelope: envelope, Reason: "torn"}))
	reject := b.ReadAll(kafka.Rejects)[0]
	testenv.Contains(t, string(reject.Value), `"reason":"torn"`)
	testenv.Equal(t, "its source", kafka.SourceOf(reject), source)
}

func TestALineComesBackFromTheRawTopicWithItsOffsetAsSeq(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	at := job.Position{File: "f1", Name: "20261225", Offset: 77}
	lines := []wire.Line{
		{Source: source, Position: at, Kind: wire.KindLine, Timezone: "UTC", Text: []byte("a\xff")},
		{Source: source, Position: at, Kind: wire.KindOversize, Text: []byte("b"), Length: 9_000_000},
		{Source: source, Kind: wire.KindAdopted, Text: []byte("{}")},
	}
	for _, line := range lines {
		b.Write(b.RawRecord(&line))
	}
	records := b.ReadAll(kafka.Raw)
	for i, want := range lines {
		want.Seq = int64(i)
		got, err := kafka.ReadLine(records[i])
		testenv.Must(t, err)
		testenv.Equal(t, "the line", got, want)
	}
}

func TestARawRecordWithWrongHeadersIsAnError(t *testing.T) {
	t.Parallel()
	for headers, want := range map[string]string{
		"cluster=c file=f":                    "lacks the headers",
		"version=1 file=f":                    "lacks the headers",
		"version=1 cluster=c kind=line":       "lacks the headers",
		"version=1 cluster=c file=f offset=x": "header offset",
		"version=99 cluster=c file=f":         wire.NewerFormatError{Version: 99}.Error(),
	} {
		var record kgo.Record
		for header := range strings.FieldsSeq(headers) {
			key, value, _ := strings.Cut(header, "=")
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		}
		_, err := kafka.ReadLine(&record)
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}
