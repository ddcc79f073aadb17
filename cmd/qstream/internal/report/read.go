package report

import (
	"context"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/audit"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

// Input says which runs to make, and how to price them.
type Input struct {
	History History
	Tariff  *tariff.Tariff
	Log     *slog.Logger
	Now     time.Time
	// Reject, unless it is nil, gets each line that cannot be read.
	Reject func(schemas.Reject)
}

// Read is for whoever sums runs in another way. It completes a query that has its period, Visit and Short.
func (in Input) Read(ctx context.Context, query *processors.Query) error {
	query.Tariff = in.Tariff
	query.Now = in.Now
	query.Reject = in.Reject
	query.Everything = !in.History.isRepeatable()
	return in.History.read(ctx, in.Log, query)
}

// WhyEmpty is the error for a history that has neither a record nor a run, if it is one.
func (in Input) WhyEmpty(short *shortfall.Shortfall) error { return in.History.whyEmpty(short) }

// Read counts the runs of history. It is an error if that has neither a record nor a run.
func (r *Report) Read(ctx context.Context, in Input) error {
	r.tariff = in.Tariff
	r.audit = audit.New(in.Tariff, r.Span())
	r.now = in.Now
	query := processors.Query{Period: r.Span(), Overlapping: r.Split, Visit: r.addRun, Short: &r.Short}
	if err := in.Read(ctx, &query); err != nil {
		return err
	}
	hasSeenAll := query.Everything || query.Period == job.Always
	if !hasSeenAll && r.hasDoubts() {
		if err := r.lookFurther(ctx, in); err != nil {
			return err
		}
	}
	if len(r.Short.Logged.Sources()) == 0 && !r.hasReadRun {
		return in.WhyEmpty(&r.Short)
	}
	return nil
}

// hasDoubts reports whether some name, on the command line or in the tariff, has been in no run so far.
func (r *Report) hasDoubts() bool { return r.HasDoubtsOfNames() || r.audit.NeedsMoreRuns() }

// HasDoubtsOfNames reports whether some field or value that was asked for has been in no run so far.
func (r *Report) HasDoubtsOfNames() bool {
	for _, search := range r.bySearches {
		if !search.isSound() {
			return true
		}
	}
	for _, search := range r.whereSearches {
		if !search.isSound() {
			return true
		}
	}
	return !r.hasReadRun
}

// lookFurther looks for those names in the rest of history, until it has found them all.
// A queue that was idle for a month is not misspelt.
func (r *Report) lookFurther(ctx context.Context, in Input) error {
	search, stop := context.WithCancel(ctx)
	defer stop()
	query := processors.Query{Tariff: in.Tariff, Period: job.Always, Short: &shortfall.Shortfall{}}
	query.Visit = func(run processors.PricedRun) {
		bill := run.Bill(job.Always)
		r.lock.Lock()
		defer r.lock.Unlock()
		r.audit.Observe(run.Run, bill.Labels)
		r.look(r.fieldsOf(run.Document(&bill), run.Booked()))
		if !r.hasDoubts() {
			stop()
		}
	}
	// A damaged log of another time is no fault of this report, and at worst leaves a name in doubt.
	_ = in.History.read(search, slog.New(slog.DiscardHandler), &query)
	return ctx.Err()
}
