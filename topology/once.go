package topology

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/producers"
	sink "github.com/qstream-hpc/qstream/sinks/opensearch"
	"github.com/qstream-hpc/qstream/sinks/qalter"
)

const commitPollInterval = 20 * time.Millisecond

// OnceOptions are what Once needs besides the configuration.
type OnceOptions struct {
	// Bus is from Connect.
	Bus    *kafka.Bus
	Stdout io.Writer
	// Summarise is called when all has reached the topics and the index, and before any job is altered.
	// Indexed is a sentence about the index, or empty.
	Summarise func(ctx context.Context, stdout io.Writer, indexed string) error
}

// Once takes all that the logs hold through the stages, and then stops them.
func Once(ctx context.Context, cfg *config.Config, log *slog.Logger, options OnceOptions) error {
	w, err := newRankingWiring(ctx, cfg, log)
	if err != nil {
		return err
	}
	w.bus = options.Bus
	pass := singlePass{wiring: w, options: options}
	if !w.isIndexing() {
		return runBeside(ctx, pass.run, w.process)
	}
	search, err := opensearch.Connect(ctx, cfg.OpenSearch, log, w.health, false)
	if err != nil {
		return err
	}
	defer search.Close()
	// The sink checks this too, but only at its first document, when the logs are already on their way.
	catalog, err := search.Survey(ctx, cfg.Source())
	if err != nil {
		return err
	}
	if err := catalog.CheckForeign(cfg.Source()); err != nil {
		return err
	}
	pass.search = search
	return runBeside(ctx, pass.run, w.process, w.index)
}

// runBeside runs stages until work returns.
//
// A stage that fails interrupts the work, and its error is returned as the cause. Otherwise the result is
// that of the work, so that an interrupt, which is no failure for a stage, does not pass for success.
func runBeside(ctx context.Context, work func(context.Context) error, stages ...stage) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var workErr error
	stages = append(stages, func(ctx context.Context) error {
		workErr = work(ctx)
		if ctx.Err() == nil { // after a stage has failed, a stop would hide its error
			stop()
		}
		return nil
	})
	if err := runTogether(running, stages...); err != nil {
		return err
	}
	return workErr
}

// singlePass sends the logs, and follows them through the stages that run beside it.
type singlePass struct {
	*wiring
	options OnceOptions
	// search is nil if nothing is indexed.
	search *opensearch.Client
}

func (p singlePass) run(ctx context.Context) error {
	began := time.Now()
	readErr := p.sendLogs(ctx)
	if readErr != nil && !errors.Is(readErr, producers.ErrIncomplete) {
		return readErr
	}
	if err := p.awaitGroup(ctx, kafka.Processors, kafka.Raw, "processing"); err != nil {
		return err
	}
	if readErr != nil {
		// What could be read is summed up. But usage may be wrong without the rest, so no job is altered.
		if err := p.summarise(ctx); err != nil {
			return err
		}
		return readErr
	}
	// A complete read ends with a mark, and behind that the snapshot has been applied too.
	needsBalances := p.bus.HasBudgets && p.cfg.Priority.Enabled && p.cfg.Priority.OverBudget == policy.Last
	view, err := queueview.Await(ctx, p.bus, p.cfg.Source(), func(progress wire.Progress) bool {
		lacksBalances := needsBalances && progress.Budgeted.Before(began)
		return !progress.Current.Before(began) && !lacksBalances
	})
	if err != nil {
		return err
	}
	if err := p.summarise(ctx); err != nil {
		return err
	}
	return p.writePriorities(ctx, view)
}

func (p singlePass) sendLogs(ctx context.Context) error {
	options, err := p.producerOptions()
	if err != nil {
		return err
	}
	bar := progressbar.New("reading the logs", 0)
	defer bar.Close()
	return producers.Once(ctx, options)
}

// awaitGroup waits until a group has finished what the source's partition of a topic holds now.
func (p singlePass) awaitGroup(ctx context.Context, group kafka.Group, topic kafka.Topic, label string) error {
	partition := p.bus.Partition(p.cfg.Cluster)
	start, end, err := p.bus.Span(ctx, topic, partition)
	if err != nil || start >= end {
		return err
	}
	first, err := p.bus.Committed(ctx, group, topic, partition)
	if err != nil {
		return err
	}
	bar := progressbar.New(label, end-first)
	defer bar.Close()
	committed := first
	for committed < end {
		if err := retry.Sleep(ctx, commitPollInterval); err != nil {
			return err
		}
		committed, err = p.bus.Committed(ctx, group, topic, partition)
		if err != nil {
			return err
		}
		bar.Set(committed - first)
	}
	return nil
}

func (p singlePass) summarise(ctx context.Context) error {
	indexed, err := p.awaitIndex(ctx)
	if err != nil {
		return err
	}
	return p.options.Summarise(ctx, p.options.Stdout, indexed)
}

// awaitIndex waits until the job documents are indexed, and says how many the index holds, if there is one.
func (p singlePass) awaitIndex(ctx context.Context) (string, error) {
	if p.search == nil {
		return "", nil
	}
	if err := p.awaitGroup(ctx, kafka.Indexers, kafka.Jobs, "indexing"); err != nil {
		return "", err
	}
	findings, err := sink.Review(ctx, p.indexOptions(), p.cfg.Source())
	if err != nil {
		return "", err
	}
	p.checks.Report(p.cfg.Source(), wire.Check{Stage: wire.StageOpenSearch, Findings: findings})
	alias := opensearch.Alias(p.cfg.Source())
	name, err := p.search.ResolveAlias(ctx, alias)
	if err != nil || name == "" {
		return "", err
	}
	if err := p.search.Refresh(ctx, name); err != nil {
		return "", err
	}
	count, err := p.search.Count(ctx, name, nil)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s holds %d documents.", alias, count), nil
}

func (p singlePass) writePriorities(ctx context.Context, view *queueview.View) error {
	if !p.cfg.Priority.Enabled {
		return nil
	}
	if p.cfg.Priority.DryRun {
		fmt.Fprintln(p.options.Stdout, "\nPriorities of the waiting jobs (a dry run; the lowest starts first):")
	}
	return qalter.Once(ctx, p.qalterOptions(p.options.Stdout), view)
}
