package processors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
	"github.com/qstream-hpc/qstream/processors/internal/reach"
	"github.com/qstream-hpc/qstream/processors/internal/shard"
	"github.com/qstream-hpc/qstream/schemas"
)

// Query asks for the runs of history themselves. They are those that the index has documents of, and
// come many times as fast: on every core, in no order, and without those outside a period.
type Query struct {
	Tariff *tariff.Tariff
	// Period has the ends of the runs that are wanted, or with Overlapping any part of them. Others may come too.
	Period      job.Span
	Overlapping bool
	// Everything has all other runs come too. A stream needs it, since it cannot be skimmed first.
	Everything bool
	// Now limits the time for which Overlapping counts runs that are still going.
	Now time.Time
	// Visit is called from several goroutines at a time. A run's strings are valid only during the call.
	Visit func(PricedRun)
	// Job, unless it is empty, is the number of the only jobs that are wanted. Event then gets
	// each of their records, in order. Its strings may be kept.
	Job   string
	Event func(job.Source, *job.Event)
	// Short notes what the period's logs lack. Reject, unless it is nil, gets each line that cannot be read.
	Short  *shortfall.Shortfall
	Reject func(schemas.Reject)
}

// PricedRun is a run with its tariff.
type PricedRun struct {
	*job.Run
	// IsOverdue marks a run that is still going, long after its walltime has run out.
	IsOverdue bool

	found  *shard.Run
	tariff *tariff.Tariff
	stream string
}

// Bill prices the part of the run that lies within a span.
func (r PricedRun) Bill(within job.Span) job.Bill {
	if r.found.Adopted {
		return pricing.Adopted(r.Run, r.found.Estimates, r.tariff, within)
	}
	return pricing.Price(r.Run, r.tariff, within)
}

// Document has the fields that the run's document has with a bill.
func (r PricedRun) Document(bill *job.Bill) *document.View {
	envelope := schemas.Envelope{
		SchemaVersion: schemas.Version,
		Cluster:       r.Source.Cluster,
		Scheduler:     r.Source.Scheduler,
		Stream:        r.stream,
		Seq:           r.found.Seq,
	}
	return &document.View{Envelope: envelope, Run: r.Run, Bill: bill, Classes: r.tariff.Classes}
}

func (q *Query) narrowedTo() job.Span {
	if q.Everything {
		return job.Always
	}
	return q.Period
}

func (q *Query) startPool(stream string) *shard.Pool {
	visit := func(found *shard.Run) {
		q.Visit(PricedRun{Run: found.Run, IsOverdue: found.IsOverdue, found: found, tariff: q.Tariff, stream: stream})
	}
	return shard.Start(shard.Options{Exclusive: q.Tariff.Exclusive, Period: q.narrowedTo(), Visit: visit})
}

// divert has a core's records go to a pool, if they are wanted.
func (q *Query) divert(state *core.Core, pool *shard.Pool, wanted func(*core.Record) bool) {
	state.Out = noting(q.Short, wire.Receiver{Reject: q.Reject})
	state.Divert = func(record *core.Record) {
		if record.Kind != job.EventOther && q.wantsJob(record.JobID) && wanted(record) {
			q.tell(record)
			pool.Add(record)
		}
		pool.Heard(record)
	}
}

func (q *Query) wantsJob(id string) bool { return q.Job == "" || job.NumberOf(id) == q.Job }

func (q *Query) tell(record *core.Record) {
	if q.Job != "" {
		event := accounting.Reread(strings.Clone(record.Text))
		event.Time = record.Time
		q.Event(record.Source, &event)
	}
}

func (q *Query) finish(pool *shard.Pool) {
	if !q.Overlapping {
		pool.Finish(nil)
		return
	}
	pool.Finish(func(latest int64) int64 {
		if q.Period.To == job.Always.To {
			return latest
		}
		// A server that starts and ends nothing writes nothing, so its runs go on after its last record.
		return min(q.Period.To, max(latest, q.Now.Unix()))
	})
}

// ReadFiles reads the period's logs, and of the others what its runs need. It is an error if they have no record.
func (q *Query) ReadFiles(ctx context.Context, log *slog.Logger, files Files) error {
	logs, err := logfile.Gather(ctx, log, files.Paths, files.Stdin)
	if err != nil {
		return err
	}
	defer logs.Close()
	daily := reach.Logs{IDs: logs.IDs, Zone: files.Zone, Read: logs.Read, IsOneDay: logs.IsOneDay}
	plan, err := reach.Find(ctx, daily, q.narrowedTo(), q.Overlapping)
	if err != nil {
		return err
	}
	rejectedBefore := q.Short.Rejected
	if err := errors.Join(logs.Unreadable(), q.readPlanned(ctx, files, logs, plan)); err != nil {
		return err
	}
	for _, id := range logs.IDs {
		if !plan.IsOfPeriod(id) {
			q.Short.Logged.Add(files.Source, shortfall.DayOf(id.Began(files.Zone)), files.Zone)
		}
	}
	if !q.Short.Logged.Has(files.Source) {
		return nothingRead(files, q.Short.Rejected-rejectedBefore)
	}
	notePassedOver(q.Short, files, logs.PassedOver)
	return nil
}

func (q *Query) readPlanned(ctx context.Context, files Files, logs *logfile.Logs, plan *reach.Plan) error {
	state := core.New(core.Options{Stream: filesStream})
	pool := q.startPool(filesStream)
	q.divert(state, pool, func(record *core.Record) bool { return plan.Wants(record.File, record.JobID) })
	defer q.finish(pool)
	reject := state.Out.Reject
	add := files.numbering(state.Add)

	var unread []error
	for _, id := range logs.IDs {
		if !slices.Contains(plan.Logs, id) { // its time passes all the same, and jobs are given up in it
			pool.Heard(&core.Record{Source: files.Source, Zone: files.Zone, Time: id.Began(files.Zone).Unix()})
			continue
		}
		state.Out.Reject = nil // a damaged line of another month is no fault of this one
		if plan.IsOfPeriod(id) {
			state.Out.Reject = reject
		}
		unread = append(unread, logs.Read(ctx, id, add))
		state.Finish()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return errors.Join(unread...)
}

// ReadPartition reads all that a partition of the raw topic holds now of some sources.
func (q *Query) ReadPartition(
	ctx context.Context, log *slog.Logger, bus *kafka.Bus, partition int32, wanted func(job.Source) bool,
) error {
	history, err := openHistory(rawPartition{bus, partition, wanted}, log, q.Tariff)
	if err != nil {
		return err
	}
	defer history.Close()
	pool := q.startPool(bus.Stream)
	q.divert(history.core, pool, func(*core.Record) bool { return true })
	defer q.finish(pool)
	history.short = q.Short
	history.adopted = func(line *wire.Line, run *job.Run, estimates job.Amounts) {
		if q.wantsJob(run.JobID) {
			pool.Adopt(line, run, estimates)
		}
	}
	return history.CatchUp(ctx, fmt.Sprint("reading partition ", partition), func([]wire.Document) error { return nil })
}
