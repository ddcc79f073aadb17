package core

import (
	"iter"
	"time"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
	"github.com/qstream-hpc/qstream/processors/internal/spend"
)

// spending is what a core needs to count runs against budgets. Its book is nil if it does not.
type spending struct {
	book *budget.Book
	// ledger may be there without a book, from a checkpoint, until CountAgainst is called.
	ledger *spend.Ledger
}

// CountAgainst says which budgets runs count against from now on, and that the tariff may have changed.
// It must be called before the first line, and drops the ledger if the book is nil.
func (c *Core) CountAgainst(book *budget.Book) {
	switch {
	case book == nil:
		c.ledger = nil
	case c.ledger != nil:
		c.ledger.Narrow(book)
	case c.hasRead():
		c.ledger = &spend.Ledger{IsSpoiled: true}
	default:
		c.ledger = spend.NewLedger(book, c.options.Tariff().Digest)
	}
	c.book = book
	for _, log := range c.logs {
		c.repriceAll(log)
	}
}

func (c *Core) hasRead() bool {
	for _, log := range c.logs {
		if log.Seq >= 0 {
			return true
		}
	}
	return false
}

// IsOld reports whether a line is of a file that came after a newer one.
func (c *Core) IsOld(line *wire.Line) bool {
	log := c.logs[line.Source]
	return log != nil && log.Files[line.File] != nil && log.Files[line.File].Old
}

// Ledger is nil without budgets.
func (c *Core) Ledger() *spend.Ledger { return c.ledger }

// TakeLedger takes over that of a core which has read the same lines.
func (c *Core) TakeLedger(other *Core) { c.ledger = other.ledger }

func (c *Core) repriceAll(log *Log) {
	if c.book == nil {
		return
	}
	for id := range log.live.tracker.Jobs {
		c.noteAccrual(log, id, false)
	}
}

// noteAccrual follows an event of a job, which may have closed a run.
func (c *Core) noteAccrual(log *Log, jobID string, hasClosedRun bool) {
	if c.book == nil || log.board == nil { // a core without usage reads history, and knows no present
		return
	}
	isGoing := log.live.tracker.IsGoing(jobID)
	if hasClosedRun || !isGoing {
		log.accruals.Ended(jobID)
	}
	if isGoing {
		log.accruals.Changed(jobID)
	}
}

func (c *Core) countsRuns() bool { return c.book != nil || c.OnRun != nil }

// count takes a run that has just been closed.
func (c *Core) count(closed *runs.Closed, run *job.Run, bill *job.Bill, prices *tariff.Tariff) {
	priced := c.spendRun(run, bill, prices)
	priced.Rank = closed.Rank()
	priced.IsFinal = closed.IsFinal()
	priced.Settles = closed.Settles
	c.enter(priced, prices)
}

// CountAdopted takes a run from EDH's index, which the line at seq has brought. One from the log takes its place.
func (c *Core) CountAdopted(run *job.Run, estimates job.Amounts, seq int64) {
	prices := c.options.Tariff()
	price := func(within job.Span) job.Bill { return pricing.Adopted(run, estimates, prices, within) }
	priced := c.spendRun(run, new(price(job.Always)), prices)
	priced.Price = price
	c.enter(priced, prices)
	if c.OnEvent != nil {
		c.OnEvent(run.Source, &job.Event{Kind: job.EventOther, JobID: run.JobID}, seq)
	}
}

func (c *Core) enter(run *spend.Run, prices *tariff.Tariff) {
	if c.OnRun != nil {
		c.OnRun(run)
	}
	if c.book == nil {
		return
	}
	if c.ledger.Tariff != prices.Digest {
		c.ledger.IsSpoiled = true // even if the tariff is put back
	}
	c.ledger.Add(c.book, run)
}

func (c *Core) spendRun(run *job.Run, bill *job.Bill, prices *tariff.Tariff) *spend.Run {
	return &spend.Run{
		Run:   run,
		Bill:  bill,
		View:  &document.View{Envelope: c.Envelope(run.Source, 0), Run: run, Bill: bill, Classes: prices.Classes},
		Price: func(within job.Span) job.Bill { return pricing.Price(run, prices, within) },
	}
}

// PriceRunning prices some of the running jobs that are new or have changed, and says how many are left.
func (c *Core) PriceRunning(most int) (left int) {
	for _, log := range c.logs {
		if log.accruals.Due() == 0 {
			continue
		}
		going := func(jobID string) spend.Going { return c.going(log, jobID) }
		log.accruals.PriceSome(most, c.book, going, log.KnownUntil())
		left += log.accruals.Due()
	}
	return left
}

func (c *Core) going(log *Log, jobID string) spend.Going {
	if newest := log.Files[log.live.Newest]; newest != nil {
		_, _ = c.zone(newest.Timezone) // a restored core has yet to load it. One that is unknown has had no record
	}
	return c.goingAt(log, jobID, max(log.KnownUntil(), log.live.tracker.LastHeard(jobID))+1)
}

func (c *Core) goingAt(log *Log, jobID string, at int64) spend.Going {
	open := log.live.tracker.AsIfEnded(jobID, at+1)
	prices := c.options.Tariff()
	soFar := open.Run(prices.Exclusive)
	soFar.Source = log.Source
	soFar.Zone = c.ZoneOf(log.Source)
	bill := pricing.Price(soFar, prices, job.Always)
	return spend.Going{Run: c.spendRun(soFar, &bill, prices), At: at, IsSteady: !open.AwaitsItsEnd()}
}

// RunSoFar returns a job's open run as it was just after its latest record, or nil if it has none.
func (c *Core) RunSoFar(log *Log, jobID string) *spend.Run {
	if !log.live.tracker.IsGoing(jobID) {
		return nil
	}
	return c.goingAt(log, jobID, log.live.tracker.LastHeard(jobID)+1).Run
}

// ZoneOf is that of a source's newest file. It is nil unless a record of that has been read.
func (c *Core) ZoneOf(source job.Source) *time.Location {
	if log := c.logs[source]; log != nil && log.Files[log.live.Newest] != nil {
		return c.zones[log.Files[log.live.Newest].Timezone]
	}
	return nil
}

// Sums has that of each budget that the ledger has an account of. Now decides which days are recent.
func (c *Core) Sums(now int64) map[budget.Key]*budget.Sum {
	sums := make(map[budget.Key]*budget.Sum, len(c.ledger.Accounts))
	for key, account := range c.ledger.Accounts {
		sums[key] = new(account.Sum(now))
	}
	for _, log := range c.logs {
		log.accruals.AddTo(sums, log.KnownUntil())
	}
	return sums
}

// KnownUntil is the time up to which the log is known to have nothing more. Running jobs count up to it and
// not up to the clock, so that a producer which is down puts nobody over budget with jobs that have long ended.
func (l *Log) KnownUntil() int64 {
	if !l.Current.IsZero() {
		return l.Current.Unix()
	}
	if newest := l.Files[l.live.Newest]; newest != nil {
		return newest.Ended
	}
	return 0
}

// Going yields the ids of the jobs that have a run open, by the log alone.
func (l *Log) Going() iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range l.live.tracker.Jobs {
			if l.live.tracker.IsGoing(id) && !yield(id) {
				return
			}
		}
	}
}

// HasRunningJobs reports whether there are any such.
func (l *Log) HasRunningJobs() bool {
	for range l.Going() {
		return true
	}
	return false
}
