package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/producers"
)

// Once takes all that the logs hold through the stages, and then calls summarise with what the index holds.
func Once(ctx context.Context, env stage.Env, summarise func(ctx context.Context, indexed string) error) error {
	stages := []stage.Func{Process}
	var search *opensearch.Client
	if env.Config.OpenSearch.URL != "" {
		var err error
		if search, err = opensearch.Connect(ctx, env.Config.OpenSearch, env.Log, env.Health, false); err != nil {
			return err
		}
		defer search.Close()
		catalog, err := search.Survey(ctx, env.Source())
		if err := cmp.Or(err, catalog.CheckForeign(env.Source())); err != nil {
			return err
		}
		stages = append(stages, Index)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var outcome error
	err := Run(running, env, append(stages, func(ctx context.Context, env stage.Env) error {
		// A context that has ended means that another stage has failed, and has the better error.
		if outcome = drain(ctx, env, search, summarise); ctx.Err() == nil {
			stop()
		}
		return nil
	})...)
	return cmp.Or(err, outcome)
}

func drain(ctx context.Context, env stage.Env, search *opensearch.Client, summarise func(context.Context, string) error) (err error) {
	var indexed string
	began := time.Now()
	bar := progressbar.New("reading the logs", 0)
	unread := produceOnce(ctx, env)
	if bar.Close(); unread != nil && !errors.Is(unread, producers.ErrIncomplete) {
		return unread
	}
	if err := awaitGroup(ctx, env, kafka.Processors, kafka.Raw, "processing"); err != nil {
		return err
	}
	var view *queueview.View
	if unread == nil { // then a mark was sent, and behind it the snapshot has been applied too
		if view, err = queueview.Await(ctx, env.Bus, env.Source(), began); err != nil {
			return err
		}
	}
	if search != nil {
		if err := awaitGroup(ctx, env, kafka.Indexers, kafka.Jobs, "indexing"); err != nil {
			return err
		}
		if indexed, err = countIndexed(ctx, search, opensearch.Alias(env.Source())); err != nil {
			return err
		}
	}
	if err := summarise(ctx, indexed); err != nil || unread != nil || !env.Config.Priority.Enabled {
		return cmp.Or(err, unread)
	}
	if env.Config.Priority.DryRun {
		fmt.Fprintln(env.Stdout, "\nPriorities of the waiting jobs (a dry run; the lowest starts first):")
	}
	return prioritiseOnce(ctx, env, view)
}

// awaitGroup waits until a group has finished what the source's partition of a topic holds now.
func awaitGroup(ctx context.Context, env stage.Env, group kafka.Group, topic kafka.Topic, label string) error {
	partition := env.Bus.Partition(env.Config.Cluster)
	start, end, err := env.Bus.Span(ctx, topic, partition)
	bar := progressbar.New(label, 0)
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

func countIndexed(ctx context.Context, search *opensearch.Client, alias string) (string, error) {
	name, err := search.ResolveAlias(ctx, alias)
	if err != nil || name == "" {
		return "", err
	}
	if err := search.Refresh(ctx, name); err != nil {
		return "", err
	}
	count, err := search.Count(ctx, name, nil)
	return fmt.Sprintf("%s holds %d documents.", alias, count), err
}
