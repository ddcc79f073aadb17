// Package balances adds up what all partitions have spent against each budget.
//
// A budget spans clusters, and their partitions may be in different processes. So each worker reports its
// partition's Part, the processes exchange those (exchange.go), and each strikes the same balances (strike.go).
// All tell their workers who is over budget, and one writes the public topic (publisher.go) and the metrics.
//
// A part that is old or missing makes a balance too low, which its doubts say, and so puts nobody over budget.
package balances

import (
	"context"
	"log/slog"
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
)

// partLife is the age at which a part is taken for that of a processor that has stopped.
const partLife = 30 * time.Second

// Part is what the runs of one partition have cost.
type Part struct {
	Partition int32
	Time      time.Time
	// Book is the digest of the budgets that were counted.
	Book uint64
	// IsSpoiled says that the sums may be too high, until history has been counted again.
	IsSpoiled bool
	Sums      map[budget.Key]*budget.Sum
	Doubts    []string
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
	struck atomic.Pointer[struck]
	// counted has the budgets that all parts have been counted against. Only strike uses it.
	counted map[budget.Key]bool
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
