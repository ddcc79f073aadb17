package balances

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	// A budget is no cluster's, so all are in one partition.
	publicPartition = 0
	// messagesASecond paces the figures of a large site, all of which change each second.
	messagesASecond = 2000
	// All balances are written this often. That brings their forecasts up to date, and writes
	// over what a processor may have written that was frozen, and woke after its partition had moved.
	refreshInterval = time.Minute
)

// identity tells a budget's messages from those of others.
type identity struct {
	field, value string
	from, to     int64
}

func identityOf(b *schemas.Budget) identity {
	return identity{b.Field, b.Value, b.From.Unix(), b.To.Unix()}
}

// feed decides which balances to write.
type feed struct {
	// told has the last message of each budget that has not been removed.
	told map[identity]*schemas.Budget
	// paced and refreshed are when all figures that had changed were last written, and all balances.
	paced, refreshed time.Time
}

func (f *feed) due(latest *struck, now time.Time) (due []*schemas.Budget) {
	all := latest.balances
	isRefresh := now.Sub(f.refreshed) >= refreshInterval
	if isRefresh {
		f.refreshed = now
	}
	isPaced := now.Sub(f.paced) >= time.Duration(len(all))*time.Second/messagesASecond
	if isPaced {
		f.paced = now
	}
	for i := range all {
		balance := &all[i]
		told := f.told[identityOf(balance)]
		if isRefresh || told == nil || !sameStanding(told, balance) || isPaced && !sameFigures(told, balance) {
			f.told[identityOf(balance)] = new(*balance) // a copy, or it would keep all the others in memory
			due = append(due, balance)
		}
	}
	if len(f.told) > len(all) && !latest.lacksSome {
		due = append(due, f.removed(all, now)...)
	}
	return due
}

func sameStanding(a, b *schemas.Budget) bool {
	return a.Amount == b.Amount && a.Over == b.Over && slices.Equal(a.Doubts, b.Doubts)
}

func sameFigures(a, b *schemas.Budget) bool {
	return a.Spent == b.Spent && a.Accruing == b.Accruing && a.Unpriced == b.Unpriced
}

// removed says so in a message. A tombstone would tell nothing to a reader that sees only values.
func (f *feed) removed(all []schemas.Budget, now time.Time) (removed []*schemas.Budget) {
	isStruck := make(map[identity]bool, len(all))
	for i := range all {
		isStruck[identityOf(&all[i])] = true
	}
	for id, told := range f.told {
		if isStruck[id] {
			continue
		}
		delete(f.told, id)
		removed = append(removed, &schemas.Budget{
			SchemaVersion: schemas.Version, Field: told.Field, Value: told.Value, From: told.From, To: told.To,
			At: now.Truncate(time.Second), Currency: told.Currency, Removed: true,
		})
	}
	return removed
}

// publish writes the public topic for as long as this process strikes the balances for it.
func (k *Keeper) publish(ctx context.Context, worked func()) error {
	bus := k.options.Bus
	client, err := bus.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	var f *feed
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-k.newlyStruck:
		}
		latest := k.struck.Load()
		switch {
		case latest == nil:
			f = nil // another process goes on from here
		case f == nil:
			f, err = takeOver(ctx, bus)
			wake(k.newlyStruck)
		default:
			err = kafka.Send(ctx, client, publicRecords(bus, f.due(latest, time.Now()))...)
		}
		if err != nil {
			return err
		}
		worked()
	}
}

// takeOver reads what the topic says, since budgets may have been removed while no processor ran.
func takeOver(ctx context.Context, bus *kafka.Bus) (*feed, error) {
	start, end, err := bus.Span(ctx, kafka.Budgets, publicPartition)
	if err != nil {
		return nil, err
	}
	last := map[string][]byte{}
	err = bus.Scan(ctx, kafka.Budgets, publicPartition, start, end, func(record *kgo.Record) error {
		last[string(record.Key)] = append(last[string(record.Key)][:0], record.Value...)
		return nil
	})
	f := &feed{told: map[identity]*schemas.Budget{}}
	for _, value := range last {
		var balance schemas.Budget
		if json.Unmarshal(value, &balance) == nil && balance.Field != "" && !balance.Removed {
			f.told[identityOf(&balance)] = &balance
		}
	}
	return f, err
}

func publicRecords(bus *kafka.Bus, balances []*schemas.Budget) []*kgo.Record {
	records := make([]*kgo.Record, len(balances))
	for i, b := range balances {
		value, _ := json.Marshal(b) // its numbers are finite
		key := fmt.Appendf(nil, "%s/%s/%s/%s", b.Field, b.Value, bound(b.From.UTC()), bound(b.To.UTC()))
		records[i] = &kgo.Record{Topic: bus.Name(kafka.Budgets), Partition: publicPartition, Key: key, Value: value}
	}
	return records
}

// bound is empty where a period has none.
func bound(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}
