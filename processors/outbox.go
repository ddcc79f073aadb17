package processors

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/schemas"
)

// outbox gathers what a batch of lines leads to, as Kafka records.
type outbox struct {
	bus      *kafka.Bus
	core     *core.Core
	metrics  *metrics
	judge    *judge
	receiver wire.Receiver

	epoch   string
	sources map[job.Source]*sourceOutput
	public  []*kgo.Record
	// causes has the seq of the line that led to each public record, in case that becomes a reject.
	causes  []int64
	rejects []schemas.Reject
	// owesEachLast is set if the jobs topic is empty, as after it was made again.
	owesEachLast bool
}

// sourceOutput is what has been said of one source.
type sourceOutput struct {
	metrics sourceMetrics
	queue   queueFeed
	usage   usageFeed
	// owesLast has the last document sent again. From its headers the sink learns, with no need for
	// another run to end, that its index lacks earlier ones or is from before an amendment.
	owesLast bool
}

func newOutbox(bus *kafka.Bus, state *core.Core, m *metrics, j *judge) *outbox {
	o := &outbox{bus: bus, core: state, metrics: m, judge: j, epoch: rand.Text()}
	o.sources = map[job.Source]*sourceOutput{}
	o.receiver = wire.Receiver{Event: o.addEvent, Job: o.addDocument, Reject: o.addReject}
	return o
}

func (o *outbox) of(source job.Source) *sourceOutput {
	if o.sources[source] == nil {
		o.sources[source] = &sourceOutput{
			metrics: o.metrics.of(source),
			queue:   queueFeed{source: source, epoch: o.epoch, owesCopy: true},
			usage:   usageFeed{idleSince: map[string]time.Time{}},
		}
	}
	return o.sources[source]
}

// forgetMetrics leaves them to the partition's next owner.
func (o *outbox) forgetMetrics() {
	for source := range o.sources {
		o.metrics.forget(source)
	}
}

func (o *outbox) add(source job.Source, record *kgo.Record) {
	o.public = append(o.public, record)
	o.causes = append(o.causes, o.lastSeq(source))
}

func (o *outbox) lastSeq(source job.Source) int64 { return max(o.core.Log(source).Seq, 0) }

func (o *outbox) addEvent(source job.Source, event []byte) {
	o.add(source, o.bus.Record(kafka.Events, source, source.Cluster, bytes.Clone(event)))
}

func (o *outbox) addDocument(document wire.Document) {
	o.add(document.Source, o.bus.JobRecord(&document))
	metrics := o.of(document.Source).metrics
	metrics.runs.Inc()
	if document.Unpriced {
		metrics.unpriced.Inc()
	}
}

func (o *outbox) addReject(reject schemas.Reject) {
	o.rejects = append(o.rejects, reject)
	o.of(job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler}).metrics.rejects.Inc()
}

func (o *outbox) addUsage(log *core.Log, usage job.Usage) {
	value, _ := json.Marshal(o.core.Usage(log, usage)) // its numbers are finite
	key := log.Source.String() + "/" + usage.User
	o.add(log.Source, o.bus.Record(kafka.Usage, log.Source, key, value))
	o.metrics.usage.set(log.Source, usage)
}

// rejectTooLarge reports a message that its topic cannot take.
func (o *outbox) rejectTooLarge(record *kgo.Record) {
	source := kafka.SourceOf(record)
	seq := o.lastSeq(source)
	if i := slices.Index(o.public, record); i >= 0 {
		seq = o.causes[i]
	}
	const reason = "a message of %d bytes is left out of %s, whose max.message.bytes does not allow it"
	o.addReject(schemas.Reject{
		Envelope: o.core.Envelope(source, seq),
		Stage:    "process",
		Reason:   fmt.Sprintf(reason, len(record.Value), record.Topic),
		Line:     wire.Excerpt(record.Value),
	})
}

// send empties the outbox. The queue topic's records come first, since a start may wait for them.
func (o *outbox) send(ctx context.Context, client *kgo.Client) error {
	var records []*kgo.Record
	for _, log := range o.core.Logs() {
		out := o.of(log.Source)
		changes := log.Board().Changes()
		now := o.judge.outlookOf(o.core, log)
		out.metrics.setProgress(now.progress)

		address := func(value []byte) *kgo.Record {
			return o.bus.Record(kafka.Queue, log.Source, log.Source.Cluster, value)
		}
		for message := range out.queue.messages(log.Board(), changes, now, o.bus.Room(address(nil))) {
			if message.leftOut != nil {
				o.rejectTooLarge(address(message.leftOut))
			}
			records = append(records, address(message.value))
			if message.more { // so that a whole copy of a long queue is never in memory at once
				if err := o.sendRecords(ctx, client, records); err != nil {
					return err
				}
				records = nil
			}
		}
		for _, usage := range out.usage.due(log.Board(), changes.Users, time.Now()) {
			o.addUsage(log, usage)
		}
		if (out.owesLast || o.owesEachLast) && log.Last.RunID != "" {
			o.add(log.Source, o.bus.JobRecord(&log.Last))
		}
		out.owesLast = false
	}
	o.owesEachLast = false
	if err := o.sendRecords(ctx, client, append(records, o.public...)); err != nil {
		return err
	}
	o.public = nil
	o.causes = o.causes[:0]
	return o.sendRejects(ctx, client)
}

func (o *outbox) sendRecords(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	return o.bus.SendWhatFits(ctx, client, records, func(record *kgo.Record) *kgo.Record {
		o.rejectTooLarge(record)
		return nil
	})
}

// sendRejects keeps to the order of seq, by which readers tell a repeat.
func (o *outbox) sendRejects(ctx context.Context, client *kgo.Client) error {
	slices.SortStableFunc(o.rejects, func(a, b schemas.Reject) int { return cmp.Compare(a.Seq, b.Seq) })
	records := make([]*kgo.Record, len(o.rejects))
	for i, reject := range o.rejects {
		records[i] = o.bus.RejectRecord(reject)
	}
	o.rejects = nil
	return o.bus.SendRejects(ctx, client, records)
}
