package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/bus"
	"github.com/qstream-hpc/qstream/internal/index"
	"github.com/qstream-hpc/qstream/internal/progress"
	"github.com/qstream-hpc/qstream/internal/queueview"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/producers"
	"github.com/qstream-hpc/qstream/sinks/opensearch"
	"github.com/qstream-hpc/qstream/sinks/qalter"
)

// Once takes all that the logs hold through the stages, and prints a summary.
func Once(ctx context.Context, env stage.Env) error {
	stages := []stage.Func{processors.Run}
	var search *index.Client
	if env.Config.OpenSearch.URL != "" {
		var err error
		if search, err = index.Connect(ctx, env, false); err != nil {
			return err
		}
		defer search.Close()
		catalog, err := search.Survey(ctx, env.Source())
		if err := cmp.Or(err, catalog.CheckForeign(env.Source())); err != nil {
			return err
		}
		stages = append(stages, opensearch.Run)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var outcome error
	err := Run(running, env, append(stages, func(ctx context.Context, env stage.Env) error {
		// A context that has ended means that another stage has failed, and has the better error.
		if outcome = drain(ctx, env, search); ctx.Err() == nil {
			stop()
		}
		return nil
	})...)
	return cmp.Or(err, outcome)
}

func drain(ctx context.Context, env stage.Env, search *index.Client) error {
	summary, err := beginSummary(ctx, env)
	if err != nil {
		return err
	}
	began := time.Now()
	bar := progress.New("reading the logs", 0)
	unread := producers.Once(ctx, env)
	if bar.Close(); unread != nil && !errors.Is(unread, producers.ErrIncomplete) {
		return unread
	}
	if err := awaitGroup(ctx, env, bus.Processors, bus.Raw, "processing"); err != nil {
		return err
	}
	var view *queueview.View
	if unread == nil { // then a mark was sent, and behind it the snapshot has been applied too
		if view, err = queueview.Await(ctx, env.Bus, env.Source(), began); err != nil {
			return err
		}
	}
	if search != nil {
		if err := awaitGroup(ctx, env, bus.Indexers, bus.Jobs, "indexing"); err != nil {
			return err
		}
		if summary.indexed, err = countIndexed(ctx, search, index.Alias(env.Source())); err != nil {
			return err
		}
	}
	if err := summary.print(ctx); err != nil || unread != nil || !env.Config.Priority.Enabled {
		return cmp.Or(err, unread)
	}
	if env.Config.Priority.DryRun {
		fmt.Fprintln(env.Stdout, "\nPriorities of the waiting jobs (a dry run; the lowest starts first):")
	}
	return qalter.Once(ctx, env, view)
}

// awaitGroup waits until a group has finished what the source's partition of a topic holds now.
func awaitGroup(ctx context.Context, env stage.Env, group bus.Group, topic bus.Topic, label string) error {
	partition := env.Bus.Partition(env.Config.Cluster)
	start, end, err := env.Bus.Span(ctx, topic, partition)
	bar := progress.New(label, 0)
	defer bar.Close()
	for first, done := int64(-1), start; err == nil && done < end; time.Sleep(20 * time.Millisecond) {
		if done, err = env.Bus.Committed(ctx, group, topic, partition); first < 0 {
			first = done
			bar.SetTotal(end - first)
		}
		bar.Set(done - first)
	}
	return err
}

func countIndexed(ctx context.Context, search *index.Client, alias string) (string, error) {
	name, err := search.Behind(ctx, alias)
	if err != nil || name == "" {
		return "", err
	}
	if err := search.Refresh(ctx, name); err != nil {
		return "", err
	}
	count, err := search.Count(ctx, name, nil)
	return fmt.Sprintf("%s holds %d documents.", alias, count), err
}
