// Package archive keeps a little of each run in memory, so that a server can answer in moments what a report would.
//
// It reads the raw topic and prices the runs by the tariff in force, just as report does, and so agrees with it
// whatever OpenSearch holds. Of a job it keeps only where its lines are, and reads those when it is asked.
package archive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/processors"
)

const unpricedReason = "unpriced_reason"

// The places of the first fields in a profile.
const (
	clusterField = iota
	schedulerField
	userField
	projectField
	queueField
	outcomeField
	unpricedField
)

var commonFields = []string{
	"cluster", "scheduler", "user", "project", "queue", "outcome", unpricedReason, "group", "account",
}

// ErrLoading is the answer until all of history has been read once.
var ErrLoading = errors.New("history is still being read; ask again in a moment")

// Options are what an archive works with.
type Options struct {
	// Tariff returns the one in force.
	Tariff func() *tariff.Tariff
	// Labels and Attributes are the site's fields.
	Labels, Attributes []string
	// MostRuns is how many are kept, of all clusters together.
	MostRuns int
	Log      *slog.Logger
}

// Archive is safe for concurrent use.
type Archive struct {
	options Options
	fields  []string
	// loading lets one partition be read at a time, which bounds the memory that it takes.
	loading sync.Mutex

	mu  sync.Mutex
	bus *kafka.Bus
	// shelves has each partition that holds lines. Its shelf is nil until it has been filled.
	shelves map[int32]*shelf
	// problems says why a partition cannot be read.
	problems map[int32]error
}

// New returns an archive that is loading until Run has read history.
func New(options Options) *Archive {
	a := &Archive{options: options, fields: slices.Clone(commonFields), problems: map[int32]error{}}
	for _, label := range options.Labels {
		a.fields = append(a.fields, document.LabelPrefix+label)
	}
	for _, attribute := range options.Attributes {
		if !slices.Contains(a.fields, attribute) {
			a.fields = append(a.fields, attribute)
		}
	}
	return a
}

// Run reads and follows history until ctx ends.
func (a *Archive) Run(ctx context.Context, bus *kafka.Bus) error {
	group, ctx := errgroup.WithContext(ctx)
	pause := 50 * time.Millisecond // a first line is most likely just after the start
	for retry.Sleep(ctx, pause) == nil {
		pause = min(2*pause, 2*time.Second)
		used, err := bus.UsedPartitions(ctx)
		if err != nil {
			continue // the monitor of lag reports an outage
		}
		for _, partition := range a.add(bus, used) {
			group.Go(func() error { return a.keep(ctx, bus, partition) })
		}
	}
	return errors.Join(ctx.Err(), group.Wait())
}

// add returns the partitions that are new.
func (a *Archive) add(bus *kafka.Bus, used []int32) (added []int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bus = bus
	if a.shelves == nil {
		a.shelves = map[int32]*shelf{}
	}
	for _, partition := range used {
		if _, isKnown := a.shelves[partition]; !isKnown {
			a.shelves[partition] = nil
			added = append(added, partition)
		}
	}
	return added
}

// keep outlasts any failure, such as a missing right. The page must not stop the stages that run beside it.
func (a *Archive) keep(ctx context.Context, bus *kafka.Bus, partition int32) error {
	for {
		err := a.fillAndFollow(ctx, bus, partition)
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			continue
		}
		a.options.Log.Error("the page cannot read history; trying again in a minute", "error", err)
		a.mu.Lock()
		a.problems[partition] = fmt.Errorf("history cannot be read: %w", err)
		a.mu.Unlock()
		if retry.Sleep(ctx, time.Minute) != nil {
			return nil
		}
	}
}

// fillAndFollow returns nil when the shelf must be filled anew. The old one answers until then.
func (a *Archive) fillAndFollow(ctx context.Context, bus *kafka.Bus, partition int32) error {
	prices := a.options.Tariff()
	s := newShelf(a.fields, a.mostRunsEach)
	s.follower = processors.NewFollower(bus, partition, prices, s)
	a.loading.Lock()
	began := time.Now()
	err := s.follower.Load(ctx)
	a.loading.Unlock()
	if err != nil {
		return err
	}
	s.endLoading()
	a.mu.Lock()
	a.shelves[partition] = s
	delete(a.problems, partition)
	a.mu.Unlock()

	// Restored files come in a burst. And however often they come, at most half of the time goes to loading.
	quiet := max(time.Second, time.Since(began))
	var disturbed time.Time
	defer s.isOutdated.Store(true)
	return s.follower.Follow(ctx, func(wasOutOfOrder bool) bool {
		if wasOutOfOrder || s.mayHaveDoubled {
			disturbed = time.Now()
			s.mayHaveDoubled = false
			s.isOutdated.Store(true)
		}
		return a.options.Tariff().Digest != prices.Digest || !disturbed.IsZero() && time.Since(disturbed) >= quiet
	})
}

func (a *Archive) mostRunsEach() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.options.MostRuns / len(a.shelves)
}

// ready returns the shelves in the order of their partitions, or the reason why history cannot be asked.
func (a *Archive) ready() (shelves []*shelf, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shelves == nil {
		return nil, ErrLoading
	}
	for _, partition := range slices.Sorted(maps.Keys(a.shelves)) {
		if problem := a.problems[partition]; problem != nil {
			return nil, problem
		}
		if a.shelves[partition] == nil {
			return nil, ErrLoading
		}
		shelves = append(shelves, a.shelves[partition])
	}
	return shelves, nil
}

// each shows every shelf to visit, under its lock.
func (a *Archive) each(visit func(*shelf)) error {
	shelves, err := a.ready()
	for _, s := range shelves {
		s.follower.Lock.RLock()
		visit(s)
		s.follower.Lock.RUnlock()
	}
	return err
}

// ErrOutdated says that answers are still given, but may be wrong.
var ErrOutdated = errors.New("history or the tariff has changed, and is being read again; figures are from before")

// Check returns nil if the archive's answers are those of report.
func (a *Archive) Check() error {
	shelves, err := a.ready()
	if slices.ContainsFunc(shelves, func(s *shelf) bool { return s.isOutdated.Load() }) {
		return ErrOutdated
	}
	return err
}
