package opensearch

import (
	"context"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// indices are those that one worker writes to. It creates them when they are needed.
type indices struct {
	client   *opensearch.Client
	log      *slog.Logger
	bySource map[job.Source]*target
}

// target is the index that a source's alias named when it was last checked.
type target struct {
	name                 string
	writtenAt, checkedAt time.Time
}

func newIndices(client *opensearch.Client, log *slog.Logger) *indices {
	return &indices{client: client, log: log, bySource: map[job.Source]*target{}}
}

// write stores one source's documents, and returns those that OpenSearch will never take.
func (x *indices) write(
	ctx context.Context, source job.Source, documents []wire.Document,
) ([]opensearch.Refusal, error) {
	alias := opensearch.Alias(source)
	for {
		if x.bySource[source] == nil {
			name, err := x.open(ctx, source)
			if err != nil {
				return nil, err
			}
			x.bySource[source] = &target{name: name, checkedAt: time.Now()}
		}
		refusals, err := x.client.WriteOnce(ctx, alias, documents)
		if !opensearch.IsNotFound(err) {
			x.bySource[source].writtenAt = time.Now()
			return refusals, err
		}
		x.log.Warn("the index is gone, so a new one is begun; qstream replay restores its history", "alias", alias)
		delete(x.bySource, source)
	}
}

// open returns the index that serves a source, which it creates if need be.
func (x *indices) open(ctx context.Context, source job.Source) (string, error) {
	catalog, err := x.client.Survey(ctx, source)
	if err != nil {
		return "", err
	}
	if catalog.Outdated {
		x.log.Warn("the index has the mapping of an earlier release; it keeps working, and qstream replay renews it",
			"alias", opensearch.Alias(source))
	}
	if err := catalog.CheckForeign(source); err != nil {
		return "", err
	}
	if catalog.Serving == "" {
		return x.create(ctx, source)
	}
	// A write that was stopped may have left this off.
	return catalog.Serving, x.client.MapNewFields(ctx, catalog.Serving, true)
}

func (x *indices) create(ctx context.Context, source job.Source) (string, error) {
	alias := opensearch.Alias(source)
	name, err := x.client.CreateServing(ctx, source)
	if err == nil {
		x.log.Info("created an index", "index", name, "alias", alias)
		return name, nil
	}
	// A replay, or the partition's last owner, may have been quicker. An index that has the alias's own name is EDH's.
	other, _ := x.client.ResolveAlias(ctx, alias) // if this fails too, the first error says more
	if other == "" || other == alias {
		return "", err
	}
	return other, nil
}

// swapped reports whether an alias that was lately written to has moved to another index. See swapWindow.
func (x *indices) swapped(ctx context.Context) (bool, error) {
	moved := false
	for source, index := range x.bySource {
		if !index.isDue(time.Now()) {
			continue
		}
		name, err := x.client.ResolveAlias(ctx, opensearch.Alias(source))
		if err != nil {
			return false, err
		}
		index.checkedAt = time.Now()
		if name != "" && name != index.name {
			index.name = name
			moved = true
		}
	}
	return moved, nil
}

// isDue is false for an idle source only once a check has come after its window, so that a stall skips none.
func (t *target) isDue(now time.Time) bool {
	idle := t.checkedAt.Sub(t.writtenAt) > swapWindow
	return !idle && now.Sub(t.checkedAt) >= swapInterval
}
