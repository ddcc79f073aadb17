// Package balances adds up what all partitions have spent against each budget.
//
// A budget spans clusters, and their partitions may be in different processes. So each worker reports its
// partition's Part, the processes exchange those (exchange.go), and each strikes the same balances (keeper.go).
// All tell their workers who is over budget, and one writes the public topic (publisher.go) and the metrics.
//
// A part that is old or missing makes a balance too low, which its doubts say, and so puts nobody over budget.
package balances

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/schemas"
)

// partLife is the age at which a part is taken for that of a processor that has stopped.
const partLife = 30 * time.Second

// Part is what the runs of one partition have cost.
type Part struct {
	Partition int32
	Time      time.Time
	// Book is the digest of the budgets that were counted.
	Book   uint64
	Sums   map[budget.Key]*budget.Sum
	Doubts []string
	// Through has the time up to which each source's log is in the sums. It is only for the part's own process.
	Through map[job.Source]time.Time
}

// Verdict is who is over budget.
type Verdict struct {
	Overspent policy.Overspent
	// Through is as in the parts that it goes by.
	Through map[job.Source]time.Time
}

// Options are what a keeper works with.
type Options struct {
	Sheet   budgetsheet.Settings
	Bus     *kafka.Bus
	Log     *slog.Logger
	Metrics prometheus.Registerer
	Health  *health.Registry
}

// Keeper has the balances of one process. It is safe for concurrent use.
type Keeper struct {
	options Options
	sheet   *sheet
	verdict atomic.Pointer[Verdict]
	// struck is nil unless this process is the one that publishes.
	struck atomic.Pointer[[]schemas.Budget]
	// These wake the goroutines that strike, send parts and publish.
	changed, reported, newlyStruck chan struct{}

	mu    sync.Mutex
	parts map[int32]*Part
	// own has the partitions of this process's workers, and unsent those of which the others lack the latest part.
	own, unsent map[int32]bool
	// used has the partitions that hold lines. It is nil until Kafka has told.
	used  []int32
	began time.Time
}

// NewKeeper reads the budgets' file. A broken one is reported, and must not keep runs from being billed.
func NewKeeper(options Options) *Keeper {
	k := &Keeper{
		options:     options,
		changed:     make(chan struct{}, 1),
		reported:    make(chan struct{}, 1),
		newlyStruck: make(chan struct{}, 1),
		parts:       map[int32]*Part{},
		own:         map[int32]bool{},
		unsent:      map[int32]bool{},
		began:       time.Now(),
	}
	k.sheet = newSheet(options, func() { wake(k.changed) })
	k.verdict.Store(&Verdict{})
	options.Metrics.MustRegister(collector{&k.struck})
	return k
}

func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Book is the last good one, or nil if there has been none.
func (k *Keeper) Book() *budget.Book { return k.sheet.book.Load() }

// Verdict is the latest.
func (k *Keeper) Verdict() *Verdict { return k.verdict.Load() }

// Report takes the part of one of this process's workers.
func (k *Keeper) Report(part *Part) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.parts[part.Partition] = part
	k.own[part.Partition] = true
	k.unsent[part.Partition] = true
	wake(k.changed)
	wake(k.reported)
}

// Leave says that a worker has stopped. Its last part counts until the partition's next owner sends one.
func (k *Keeper) Leave(partition int32) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.own, partition)
	delete(k.unsent, partition)
	wake(k.changed)
}

// Run keeps the balances until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, work := range []func(context.Context){
		k.sheet.watch,
		k.keepStriking,
		k.keepListingPartitions,
		k.persist("budget parts out", k.sendParts),
		k.persist("budget parts in", k.receiveParts),
		k.persist("budgets topic", k.publish),
	} {
		group.Go(func() { work(ctx) })
	}
	group.Wait()
}

// persist starts work again after a failure, such as a missing right or a topic that was made again.
// Budgets must not stop the processors, on which bills and priorities depend.
func (k *Keeper) persist(name string, work func(context.Context, func()) error) func(context.Context) {
	const pause = 10 * time.Second
	return func(ctx context.Context) {
		for {
			err := work(ctx, func() { k.options.Health.Set(name, nil) })
			if ctx.Err() != nil {
				return
			}
			k.options.Health.Set(name, err)
			k.options.Log.Error("balances are not shared or published; trying again", "error", err)
			if retry.Sleep(ctx, pause) != nil {
				return
			}
		}
	}
}

func (k *Keeper) keepStriking(ctx context.Context) {
	// With many partitions, parts come all the time.
	const leastPause = 200 * time.Millisecond
	for retry.Sleep(ctx, leastPause) == nil {
		select {
		case <-ctx.Done():
			return
		case <-k.changed:
			k.strike(time.Now())
		}
	}
}

// strike adds the parts up.
func (k *Keeper) strike(now time.Time) {
	book := k.Book()
	if book == nil {
		return
	}
	parts, missing, publishes := k.gather(now)
	verdict := &Verdict{Overspent: policy.Overspent{Field: book.Field}, Through: map[job.Source]time.Time{}}
	for _, part := range parts {
		maps.Copy(verdict.Through, part.Through)
	}
	doubts := k.doubts(book, parts, missing, now)

	var struck []schemas.Budget
	for _, b := range book.All {
		sum := sumOf(b, parts)
		if b.Period.Has(now.Unix()) && b.IsUsedUp(sum) {
			verdict.Overspent.Values = append(verdict.Overspent.Values, strings.ToLower(b.Value))
		}
		if publishes {
			balance := book.Balance(b, sum, now.In(k.options.Sheet.Zone))
			balance.Currency = k.options.Sheet.Currency
			balance.Doubts = doubts
			struck = append(struck, balance)
		}
	}
	slices.Sort(verdict.Overspent.Values)
	verdict.Overspent.Values = slices.Compact(verdict.Overspent.Values)
	k.verdict.Store(verdict)

	if publishes {
		k.struck.Store(&struck)
	} else {
		k.struck.Store(nil)
	}
	wake(k.newlyStruck)
}

func sumOf(b *budget.Budget, parts []*Part) (sum budget.Sum) {
	for _, part := range parts {
		if ofPart := part.Sums[b.Key]; ofPart != nil {
			sum.Add(*ofPart)
		}
	}
	return sum
}

// gather returns the parts in the order of their partitions, and the partitions that have lines and no part.
// The process that has the first partition publishes, once the others have had time to report.
func (k *Keeper) gather(now time.Time) (parts []*Part, missing []int32, publishes bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	partitions := slices.AppendSeq(slices.Clone(k.used), maps.Keys(k.parts))
	slices.Sort(partitions)
	for _, partition := range slices.Compact(partitions) {
		if part := k.parts[partition]; part != nil {
			parts = append(parts, part)
		} else {
			missing = append(missing, partition)
		}
	}
	hasWaited := k.used != nil && len(missing) == 0 || now.Sub(k.began) > partLife
	return parts, missing, hasWaited && len(parts) > 0 && k.own[parts[0].Partition]
}

func (k *Keeper) doubts(book *budget.Book, parts []*Part, missing []int32, now time.Time) (doubts []string) {
	if k.sheet.isBroken.Load() {
		doubts = append(doubts, "the budgets' file is broken, and the last good one is in use")
	}
	for _, part := range parts {
		switch {
		case now.Sub(part.Time) > partLife:
			missing = append(missing, part.Partition)
		case part.Book != book.Digest:
			doubts = append(doubts, "a processor has yet to count against this version of the budgets' file")
		}
		doubts = append(doubts, part.Doubts...)
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		const format = "no processor reports on the clusters of the partitions %v; each needs budgets.file"
		doubts = append(doubts, fmt.Sprintf(format, missing))
	}
	slices.Sort(doubts)
	return slices.Compact(doubts)
}

func (k *Keeper) keepListingPartitions(ctx context.Context) {
	const interval = 10 * time.Second
	for {
		if used, err := k.options.Bus.UsedPartitions(ctx); err == nil { // the stages report an outage
			k.mu.Lock()
			k.used = used
			k.mu.Unlock()
			wake(k.changed)
		}
		if retry.Sleep(ctx, interval) != nil {
			return
		}
	}
}
