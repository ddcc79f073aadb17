package live

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/schemas"
)

// balances has the last message of each budget, by its key.
type balances struct {
	mu   sync.Mutex
	last map[string]schemas.Budget
}

func (b *balances) add(record *kgo.Record) {
	var balance schemas.Budget
	if json.Unmarshal(record.Value, &balance) != nil || balance.Field == "" {
		return // only another program can have written it
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.last == nil {
		b.last = map[string]schemas.Budget{}
	}
	b.last[string(record.Key)] = balance
	if balance.Removed {
		delete(b.last, string(record.Key))
	}
}

// Balances are those of all budgets, in no order.
func (c *Clusters) Balances(now time.Time) []schemas.Budget {
	c.balances.mu.Lock()
	defer c.balances.mu.Unlock()
	all := slices.Collect(maps.Values(c.balances.last))
	for i := range all {
		if now.Sub(all[i].At) > recent {
			all[i].Doubts = append(slices.Clip(all[i].Doubts), "no processor has lately brought this up to date")
		}
	}
	return all
}
