package processors

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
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
	receiver wire.Receiver

	epoch   string
	sources map[job.Source]*sourceOutput
	public  []*kgo.Record
}

// sourceOutput is what has been said of one source.
type sourceOutput struct {
	metrics sourceMetrics
	queue   queueFeed
	usage   usageFeed
}

func newOutbox(bus *kafka.Bus, state *core.Core, m *metrics) *outbox {
	o := &outbox{bus: bus, core: state, metrics: m, epoch: rand.Text(), sources: map[job.Source]*sourceOutput{}}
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

func (o *outbox) addEvent(source job.Source, event []byte) {
	o.public = append(o.public, o.bus.Record(kafka.Events, source, source.Cluster, bytes.Clone(event)))
}

func (o *outbox) addDocument(document wire.Document) {
	o.public = append(o.public, o.bus.JobRecord(&document))
	metrics := o.of(document.Source).metrics
	metrics.runs.Inc()
	if document.Unpriced {
		metrics.unpriced.Inc()
	}
}

func (o *outbox) addReject(reject schemas.Reject) {
	o.public = append(o.public, o.bus.RejectRecord(reject))
	o.of(job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler}).metrics.rejects.Inc()
}

func (o *outbox) addUsage(log *core.Log, usage job.Usage) {
	value, _ := json.Marshal(o.core.Usage(log, usage)) // its numbers are finite
	key := log.Source.String() + "/" + usage.User
	o.public = append(o.public, o.bus.Record(kafka.Usage, log.Source, key, value))
	o.metrics.usage.set(log.Source, usage)
}

// send empties the outbox. The queue topic's records come first, since a start may wait for them.
func (o *outbox) send(ctx context.Context, client *kgo.Client) error {
	var records []*kgo.Record
	for _, log := range o.core.Logs() {
		out := o.of(log.Source)
		changes := log.Board().Changes()
		progress := o.core.Progress(log)
		out.metrics.setProgress(progress)

		for update := range out.queue.updates(log.Board(), changes, progress) {
			value, _ := wire.Encode(update) // its numbers are finite
			records = append(records, o.bus.Record(kafka.Queue, log.Source, log.Source.Cluster, value))
			if update.More { // so that a whole copy of a long queue is never in memory at once
				if err := kafka.Send(ctx, client, records...); err != nil {
					return err
				}
				records = nil
			}
		}
		for _, usage := range out.usage.due(log.Board(), changes.Users, time.Now()) {
			o.addUsage(log, usage)
		}
	}
	records = append(records, o.public...)
	o.public = nil
	return kafka.Send(ctx, client, records...)
}
