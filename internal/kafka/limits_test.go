package kafka_test

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

const smallLimit = 2000

func withSmallTopic(t *testing.T, topic kafka.Topic) *kafkatest.Broker {
	b := kafkatest.Start(t)
	testenv.Must(t, b.Fake.DeleteTopic(b.Name(topic)))
	testenv.Must(t, b.Fake.CreateTopic(b.Name(topic), 1, map[string]string{"max.message.bytes": "2000"}))
	return b
}

// noise cannot be compressed.
func noise(bytes int) []byte {
	data := make([]byte, bytes)
	rand.Read(data)
	return data
}

func TestARecordThatIsTooLargeIsReplacedInItsPlace(t *testing.T) {
	t.Parallel()
	for _, limitIsKnown := range []bool{true, false} {
		b := withSmallTopic(t, kafka.Events)
		if limitIsKnown {
			b.SetLimit(b.Name(kafka.Events), smallLimit)
		}
		var records []*kgo.Record
		for i, size := range []int{900, 900, 3000, 900, 900, 900} {
			records = append(records, b.Record(kafka.Events, source, string(rune('a'+i)), noise(size)))
		}
		substitute := func(large *kgo.Record) *kgo.Record {
			return b.Record(kafka.Events, source, strings.ToUpper(string(large.Key)), nil)
		}
		testenv.Must(t, b.SendWhatFits(t.Context(), newClient(t, b), records, substitute))
		var keys string
		for _, record := range b.ReadAll(kafka.Events) {
			keys += string(record.Key)
		}
		testenv.Equal(t, "the keys", keys, "abCdef")
	}
}

func TestAValueThatFillsTheRoomIsTaken(t *testing.T) {
	t.Parallel()
	b := withSmallTopic(t, kafka.Events)
	b.SetLimit(b.Name(kafka.Events), smallLimit)
	record := b.Record(kafka.Events, source, "key", nil)
	record.Value = noise(b.Room(record))
	b.Write(record)
	testenv.Equal(t, "most of the limit is used", len(b.ReadAll(kafka.Events)[0].Value) > smallLimit-250, true)
}

func TestARejectIsCutToFitItsTopic(t *testing.T) {
	t.Parallel()
	b := withSmallTopic(t, kafka.Rejects)
	b.SetLimit(b.Name(kafka.Rejects), smallLimit)
	b.Write(b.RejectRecord(schemas.Reject{Reason: "why", Line: "start" + strings.Repeat("\x01", 1000)}))
	var reject schemas.Reject
	testenv.Must(t, json.Unmarshal(b.ReadAll(kafka.Rejects)[0].Value, &reject))
	testenv.Equal(t, "the reason", reject.Reason, "why")
	testenv.Contains(t, reject.Line, "start\x01")
}
