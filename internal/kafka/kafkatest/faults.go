package kafkatest

import (
	"hash/crc32"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// emptyBatchLength is what follows the length in a batch with no records.
const emptyBatchLength = 49

// CorruptNextFetch answers one fetch of partition 0 with a batch whose checksum is wrong.
func (b *Broker) CorruptNextFetch() {
	b.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return answerFetch(request, kmsg.RecordBatch{Length: emptyBatchLength, Magic: 2, CRC: 1}, 1), nil, true
	})
}

// EmptyLastBatch answers all fetches as Kafka does when compaction has removed the records from an offset
// to the end of partition 0. It keeps the last batch's header, to remember the offsets.
func (b *Broker) EmptyLastBatch(from, end int64) {
	batch := kmsg.RecordBatch{
		FirstOffset: from, LastOffsetDelta: int32(end - from - 1), Length: emptyBatchLength, Magic: 2,
	}
	const checkedFrom = 21
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	b.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		return answerFetch(request, batch, end), nil, true
	})
}

func answerFetch(request kmsg.Request, batch kmsg.RecordBatch, end int64) kmsg.Response {
	asked := request.(*kmsg.FetchRequest).Topics[0]
	partition := kmsg.NewFetchResponseTopicPartition()
	partition.HighWatermark = end
	partition.RecordBatches = batch.AppendTo(nil)
	response := request.ResponseKind().(*kmsg.FetchResponse)
	response.Topics = []kmsg.FetchResponseTopic{
		{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}},
	}
	return response
}

// ThrottleLogins fails the next login and every nth after it, as MSK does above its rate. It counts the failures.
func (b *Broker) ThrottleLogins(n int) *atomic.Int32 {
	var throttled atomic.Int32
	logins := -1
	b.Fake.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		logins++
		if logins%n != 0 {
			return nil, nil, false
		}
		throttled.Add(1)
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		response.ErrorMessage = new("[6ad1c9f2-0c5e-4b8e-9d4e-3f1b2a7c8d90]: Too many connects")
		return response, nil, true
	})
	return &throttled
}
