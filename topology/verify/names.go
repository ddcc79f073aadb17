package verify

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/producers"
)

// otherNames returns the other sources in whose history any of some logs counts.
func (v *verification) otherNames(ctx context.Context, logs map[job.FileID]bool) (others []job.Source, err error) {
	sentAs, err := producers.SentAs(ctx, v.Bus, logs)
	if err != nil {
		return nil, err
	}
	delete(sentAs, v.Source)
	byName := func(a, b job.Source) int { return strings.Compare(a.String(), b.String()) }
	counts := func(file processors.SentFile) bool { return logs[file.ID.Original()] && !file.IsForgotten }
	for _, source := range slices.SortedFunc(maps.Keys(sentAs), byName) {
		files, err := processors.ListFiles(ctx, v.Bus, source)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(files, counts) {
			others = append(others, source)
		}
	}
	return others, nil
}

// findOtherNames looks for logs at hand that count in this source's history and in another's.
func (v *verification) findOtherNames(ctx context.Context, atHand map[job.FileID]bool) error {
	counted := map[job.FileID]bool{}
	for id := range v.ledger.Digests {
		if atHand[id.Original()] {
			counted[id.Original()] = true
		}
	}
	if len(counted) == 0 {
		return nil
	}
	others, err := v.otherNames(ctx, counted)
	if err != nil {
		return err
	}
	path, err := filepath.Abs(v.Logs) // forget knows a path by its slash
	for _, other := range others {
		v.differ("these logs also count as %s, so totals over all clusters have them twice", other)
		v.advise("If " + other.String() + " is the wrong name for them, and no producer sends them under it:")
		v.advise(wire.Command(other, "forget "+shellWord(path)))
		v.advise(wire.Command(other, "replay"))
	}
	return err
}
