package processors

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/balances"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

const (
	// With no line to read, a worker that has budgets looks this often for a new file and a new verdict.
	meterInterval = 250 * time.Millisecond
	// A part is reported each second, or at this many budgets a second if that is less often.
	budgetsASecond = 5000
	// So many running jobs are priced between two batches. That delays a line by a few milliseconds.
	jobsAtOnce = 200
	// A larger batch is history, most of whose running jobs will have ended before anybody asks.
	presentBatch = batchRecords / 10
	// A log that has not been read to its end for this long puts the balances in doubt.
	currentFor = 30 * time.Second
	// Restored files come in a burst, after which history is counted once.
	recountPause = time.Second
)

// meter has a worker's core count against the budgets, and reports its part of the balances.
// Its methods do nothing for a nil meter, which is that of a site without budgets.
type meter struct {
	keeper *balances.Keeper
	core   *core.Core
	raw    rawPartition
	log    *slog.Logger

	// These are what the core was last told of.
	book   *budget.Book
	digest string

	recount *recount
	// recountAfter is the earliest time for the next.
	recountAfter time.Time
	// through is that of the last part.
	through   map[job.Source]time.Time
	isTrimmed bool
	// jobsToPrice counts the running jobs that are new or have changed.
	jobsToPrice int
	reported    time.Time
}

// newMeter takes a core that has had no line since it was restored. It returns nil for a nil keeper.
func newMeter(
	ctx context.Context, o Options, keeper *balances.Keeper, state *core.Core, partition int32,
) (*meter, error) {
	if keeper == nil {
		state.CountAgainst(nil)
		return nil, nil
	}
	raw := wholePartition(o.Bus, partition)
	all, err := raw.span(ctx)
	if err != nil {
		return nil, err
	}
	m := &meter{keeper: keeper, core: state, raw: raw, log: o.Log, isTrimmed: all.from > 0}
	m.book = keeper.Book()
	m.digest = state.Tariff().Digest
	state.CountAgainst(m.book)
	return m, nil
}

func (m *meter) close() {
	if m != nil {
		m.stopRecount()
		m.keeper.Leave(m.raw.partition)
	}
}

// patience is how long the worker may wait for lines.
func (m *meter) patience() time.Duration {
	switch {
	case m == nil:
		return wire.CheckInterval
	case m.jobsToPrice > 0:
		return time.Millisecond
	}
	return meterInterval
}

// noteLine follows each line that the core has had.
func (m *meter) noteLine(line *wire.Line) {
	if m == nil || m.book == nil {
		return
	}
	if isOutOfOrder(m.core, line) {
		m.core.Ledger().IsSpoiled = true
		m.stopRecount()
		m.recountAfter = time.Now().Add(recountPause)
	}
}

// follow does what is due after a batch of some size. Next is the offset of the core's next line.
func (m *meter) follow(ctx context.Context, batch int, next int64) {
	if m == nil {
		return
	}
	m.followFiles()
	if m.book == nil {
		return
	}
	m.followRecount(ctx, next)
	if batch < presentBatch {
		m.jobsToPrice = m.core.PriceRunning(jobsAtOnce)
	}
	hasCaughtUp := batch < presentBatch && m.jobsToPrice == 0

	now := time.Now()
	interval := max(time.Second, time.Duration(len(m.book.All))*time.Second/budgetsASecond)
	isDue := hasCaughtUp && now.Sub(m.reported) >= interval
	// While it catches up, its last part or its predecessor's is nearer the truth. But that must not look dead.
	mustShowLife := !m.reported.IsZero() && now.Sub(m.reported) >= currentFor/2
	if isDue || mustShowLife {
		m.keeper.Report(m.part(now, hasCaughtUp))
		m.reported = now
	}
}

func (m *meter) followFiles() {
	book := m.keeper.Book()
	digest := m.core.Tariff().Digest
	isSame := book == m.book || m.book != nil && book.Digest == m.book.Digest // a new amount changes no sum
	if isSame && digest == m.digest {
		return
	}
	m.book = book
	m.digest = digest
	m.core.CountAgainst(book)
	m.stopRecount()
}

func (m *meter) stopRecount() {
	if m.recount != nil {
		m.recount.stop()
		m.recount = nil
	}
}

func (m *meter) followRecount(ctx context.Context, next int64) {
	if m.recount == nil {
		if m.needsRecount() && time.Now().After(m.recountAfter) {
			m.log.Info("counting history against the budgets", "partition", m.raw.partition, "lines", next)
			m.recount = startRecount(ctx, m.raw, m.book, m.core.Tariff(), next)
		}
		return
	}
	hasArrived, err := m.recount.reach(next)
	switch {
	case err != nil && ctx.Err() == nil: // budgets must not stop the worker, and the balances stay in doubt
		m.log.Error("cannot count history against the budgets; trying again in a minute", "error", err)
		m.recountAfter = time.Now().Add(time.Minute)
		m.stopRecount()
	case hasArrived:
		m.core.TakeLedger(m.recount.core)
		m.isTrimmed = m.recount.deleted > 0
		m.stopRecount()
	}
}

func (m *meter) needsRecount() bool { return !m.core.Ledger().IsWholeFor(m.book.Digest, m.digest) }

func (m *meter) part(now time.Time, hasCaughtUp bool) *balances.Part {
	if hasCaughtUp && !m.needsRecount() {
		m.through = map[job.Source]time.Time{}
		for _, log := range m.core.Logs() {
			m.through[log.Source] = log.Current
		}
	}
	part := &balances.Part{
		Partition: m.raw.partition,
		Time:      now,
		Book:      m.core.Ledger().Book,
		IsSpoiled: !m.core.Ledger().IsRightFor(m.digest),
		Sums:      m.core.Sums(now.Unix()),
		Doubts:    m.doubts(now),
		Through:   m.through,
	}
	if !hasCaughtUp {
		part.Doubts = append(part.Doubts, "a processor is still catching up")
	}
	return part
}

func (m *meter) doubts(now time.Time) (doubts []string) {
	ledger := m.core.Ledger()
	if m.needsRecount() {
		doubts = append(doubts, "history is being counted again, since it, the tariff or the budgets have changed")
	}
	if m.isTrimmed {
		doubts = append(doubts, "Kafka has deleted the oldest lines of the raw topic")
	}
	if ledger.HasRun && !ledger.HasField {
		doubts = append(doubts, fmt.Sprintf("no run in partition %d has the field %s", m.raw.partition, m.book.Field))
	}
	for _, log := range m.core.Logs() {
		silence := now.Sub(log.Current)
		// A cluster that has been idle and silent for a day is taken to be retired.
		if silence > currentFor && (silence < 24*time.Hour || log.HasRunningJobs()) {
			doubts = append(doubts, fmt.Sprintf("the log of %s has not been read up to the present", log.Source))
		}
	}
	return doubts
}

// verdict says who is over budget, and up to when that goes by a source's log.
func (m *meter) verdict(log *core.Log) (policy.Overspent, time.Time) {
	switch {
	case m == nil:
		return policy.Overspent{}, time.Time{}
	case m.book == nil: // nobody is, however far the log goes
		return policy.Overspent{}, log.Current
	}
	verdict := m.keeper.Verdict()
	return verdict.Overspent, verdict.Through[log.Source]
}
