package balances

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/schemas"
)

// struck is what there is to publish.
type struck struct {
	balances []schemas.Budget
	doubts   []string
	// lacksSome says that budgets are left out, since history has yet to be counted against them.
	lacksSome bool
}

// strike adds the parts up.
func (k *Keeper) strike(now time.Time) {
	book := k.Book()
	if book == nil {
		return
	}
	parts, missing, publishes := k.gather(now)
	k.noteCounted(book, parts, now)
	k.verdict.Store(k.judge(book, parts, now))
	if publishes {
		k.struck.Store(k.balances(book, parts, k.doubts(book, parts, missing, now), now))
	} else {
		k.struck.Store(nil)
	}
	wake(k.newlyStruck)
}

func (p *Part) isAlive(now time.Time) bool { return now.Sub(p.Time) <= partLife }

// gather returns the parts in the order of their partitions, and the partitions that have lines and no living part.
// The process that has the first living part publishes, once the others have had time to report.
func (k *Keeper) gather(now time.Time) (parts []*Part, missing []int32, publishes bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	partitions := slices.AppendSeq(slices.Clone(k.used), maps.Keys(k.parts))
	slices.Sort(partitions)
	for _, partition := range slices.Compact(partitions) {
		part := k.parts[partition]
		if part != nil {
			parts = append(parts, part)
		}
		if part == nil || !part.isAlive(now) {
			missing = append(missing, partition)
		}
	}
	first := slices.IndexFunc(parts, func(part *Part) bool { return part.isAlive(now) })
	hasWaited := k.used != nil && len(missing) == 0 || now.Sub(k.began) > partLife
	return parts, missing, hasWaited && first >= 0 && k.own[parts[first].Partition]
}

func (k *Keeper) noteCounted(book *budget.Book, parts []*Part, now time.Time) {
	isBehind := func(part *Part) bool { return part.isAlive(now) && part.Book != book.Digest }
	areAllCounted := len(parts) > 0 && !slices.ContainsFunc(parts, isBehind)
	counted := make(map[budget.Key]bool, len(book.All))
	for _, b := range book.All {
		if areAllCounted || k.counted[b.Key] {
			counted[b.Key] = true
		}
	}
	k.counted = counted
}

// judge adds nobody while a sum may be too high. Nor does it let anybody off for that, or
// each edit of the tariff would send all who are over budget to the front and back again.
func (k *Keeper) judge(book *budget.Book, parts []*Part, now time.Time) *Verdict {
	before := k.Verdict().Overspent
	mayBeTooHigh := slices.ContainsFunc(parts, func(part *Part) bool { return part.IsSpoiled })
	var over []string
	for _, b := range book.All {
		isOver := b.Period.Has(now.Unix()) && b.IsUsedUp(sumOf(b, parts))
		if isOver && (!mayBeTooHigh || before.Has(b.Value)) {
			over = append(over, strings.ToLower(b.Value))
		}
	}
	slices.Sort(over)

	verdict := &Verdict{Through: map[job.Source]time.Time{}}
	verdict.Overspent = policy.Overspent{Field: book.Field, Values: slices.Compact(over)}
	for _, part := range parts {
		maps.Copy(verdict.Through, part.Through)
	}
	return verdict
}

func sumOf(b *budget.Budget, parts []*Part) (sum budget.Sum) {
	for _, part := range parts {
		if ofPart := part.Sums[b.Key]; ofPart != nil {
			sum.Add(*ofPart)
		}
	}
	return sum
}

func (k *Keeper) balances(book *budget.Book, parts []*Part, doubts []string, now time.Time) *struck {
	all := &struck{balances: make([]schemas.Budget, 0, len(book.All)), doubts: doubts}
	for _, b := range book.All {
		if !k.counted[b.Key] {
			all.lacksSome = true
			continue
		}
		balance := book.Balance(b, sumOf(b, parts), now.In(k.options.Sheet.Zone))
		balance.Currency = k.options.Sheet.Currency
		balance.Doubts = doubts
		all.balances = append(all.balances, balance)
	}
	return all
}

func (k *Keeper) doubts(book *budget.Book, parts []*Part, missing []int32, now time.Time) (doubts []string) {
	if k.sheet.isBroken.Load() {
		doubts = append(doubts, "the budgets' file is broken, and the last good one is in use")
	}
	for _, part := range parts {
		if !part.isAlive(now) {
			continue
		}
		if part.Book != book.Digest {
			doubts = append(doubts, "a processor has yet to count against this version of the budgets' file")
		}
		doubts = append(doubts, part.Doubts...)
	}
	if len(missing) > 0 {
		const format = "no processor reports on the clusters of the partitions %v; each needs budgets.file"
		doubts = append(doubts, fmt.Sprintf(format, missing))
	}
	slices.Sort(doubts)
	return slices.Compact(doubts)
}
