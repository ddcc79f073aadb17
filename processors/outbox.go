package processors

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/board"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/schemas"
)

// A frozen processor that wakes can write stale usage after its successor's. Repeating all of it
// this often keeps compaction from making that the last word.
const usageRefresh = 5 * time.Minute

// outbox gathers what a batch of lines leads to, as Kafka records.
type outbox struct {
	bus      *kafka.Bus
	core     *core.Core
	metrics  *metrics
	receiver wire.Receiver

	epoch   string
	sources map[job.Source]*outlet
	public  []*kgo.Record
}

// outlet is what has been said of one source.
type outlet struct {
	metrics  sourceMetrics
	serial   int64
	progress wire.Progress
	// copied is false while a reader of the queue topic waits for a whole copy.
	copied    bool
	refreshed time.Time
}

func newOutbox(b *kafka.Bus, state *core.Core, m *metrics) *outbox {
	o := &outbox{bus: b, core: state, metrics: m, epoch: rand.Text(), sources: map[job.Source]*outlet{}}
	o.receiver = wire.Receiver{Event: o.event, Job: o.job, Reject: o.reject}
	return o
}

func (o *outbox) of(source job.Source) *outlet {
	if o.sources[source] == nil {
		o.sources[source] = &outlet{metrics: o.metrics.of(source)}
	}
	return o.sources[source]
}

// forget leaves the sources' metrics to the partition's next owner.
func (o *outbox) forget() {
	for source := range o.sources {
		o.metrics.forget(source)
	}
}

func (o *outbox) event(source job.Source, event []byte) {
	o.public = append(o.public, o.bus.Record(kafka.Events, source, source.Cluster, bytes.Clone(event)))
}

func (o *outbox) job(document wire.Document) {
	o.public = append(o.public, o.bus.Record(kafka.Jobs, document.Source, document.RunID, document.JSON))
	metrics := o.of(document.Source).metrics
	if metrics.runs.Inc(); document.Unpriced {
		metrics.unpriced.Inc()
	}
}

func (o *outbox) reject(reject schemas.Reject) {
	o.public = append(o.public, o.bus.RejectRecord(reject))
	o.of(job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler}).metrics.rejects.Inc()
}

// send empties the outbox. The queue topic's records come first, since a start may wait for them.
func (o *outbox) send(ctx context.Context, client *kgo.Client) error {
	var records []*kgo.Record
	for _, log := range o.core.Logs() {
		out, changes := o.of(log.Source), log.Board().Changes()
		for record, more := range o.queueRecords(log, out, changes) {
			// A whole copy of a long queue is never in memory at once.
			if records = append(records, record); more {
				if err := kafka.Send(ctx, client, records...); err != nil {
					return err
				}
				records = nil
			}
		}
		o.usage(log, out, changes.Users)
	}
	records, o.public = append(records, o.public...), nil
	return kafka.Send(ctx, client, records...)
}

func (o *outbox) usage(log *core.Log, out *outlet, changed []job.Usage) {
	if time.Since(out.refreshed) > usageRefresh {
		changed, out.refreshed = log.Board().Usage(), time.Now()
	}
	for _, usage := range changed {
		value, _ := json.Marshal(o.core.Usage(log, usage)) // its numbers are finite
		o.public = append(o.public, o.bus.Record(kafka.Usage, log.Source, log.Source.String()+"/"+usage.User, value))
		o.metrics.usage.set(log.Source, usage)
	}
}

// queueRecords yields the messages that bring the queue's readers up to date, and whether more follow.
func (o *outbox) queueRecords(log *core.Log, out *outlet, changes board.Changes) iter.Seq2[*kgo.Record, bool] {
	return func(yield func(*kgo.Record, bool) bool) {
		update := wire.QueueUpdate{Source: log.Source, Epoch: o.epoch, Progress: o.core.Progress(log), Reset: !out.copied}
		if update.Reset {
			changes = board.Changes{Users: log.Board().Usage(), Waiting: log.Board().Waiting()}
		} else if update.Progress == out.progress && len(changes.Users)+len(changes.Waiting)+len(changes.Gone) == 0 {
			return
		}
		if out.serial > 0 {
			out.metrics.countStarts(out.progress, update.Progress)
		}
		out.metrics.setCurrent(update.Progress.Current)
		out.progress, out.copied = update.Progress, true

		update.Users, update.Gone = changes.Users, changes.Gone
		var waiting []job.Live
		for _, j := range changes.Waiting {
			waiting = append(waiting, *j)
		}
		parts := wire.Parts(waiting)
		for i, jobs := range parts {
			out.serial++
			update.Serial, update.More = out.serial, i < len(parts)-1
			for _, j := range jobs {
				update.Waiting = append(update.Waiting, j)
			}
			value, _ := wire.Encode(update) // its numbers are finite
			if !yield(o.bus.Record(kafka.Queue, update.Source, update.Cluster, value), update.More) {
				return
			}
			update.Reset, update.Users, update.Gone, update.Waiting = false, nil, nil, update.Waiting[:0]
		}
	}
}
