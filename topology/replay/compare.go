package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"hash/maphash"
	"math"

	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// essence is what a dry run keeps of a document.
type essence struct {
	content uint64
	cost    float64
	adopted bool
}

var seed = maphash.MakeSeed()

func essenceOf(document []byte, adopted bool) essence {
	e := essence{adopted: adopted}
	var fields map[string]json.RawMessage // a struct would take a site's "Cost" for ours
	if json.Unmarshal(document, &fields) == nil {
		_ = json.Unmarshal(fields["cost"], &e.cost) // an unpriced run has none
	}
	// Before run_id stand stream and seq, which say where a document came from and not what it is.
	_, content, _ := bytes.Cut(document, []byte(`"run_id":`))
	e.content = maphash.Bytes(seed, content)
	return e
}

// compare says what a replay would change.
func (r *replay) compare(ctx context.Context) error {
	old, rebuilt := map[string]essence{}, map[string]essence{}
	if r.catalog.Serving != "" {
		bar := progressbar.New("reading the index", 0)
		err := r.index.Scan(ctx, r.catalog.Serving, func(hits []opensearch.Hit) error {
			for _, hit := range hits {
				old[hit.ID] = essenceOf(hit.Source, false)
			}
			return nil
		})
		if bar.Close(); err != nil {
			return err
		}
	}
	err := r.history.CatchUp(ctx, "replaying", func(documents []wire.Document) error {
		for _, document := range documents {
			if known, ok := rebuilt[document.RunID]; !ok || known.adopted && !document.Adopted {
				rebuilt[document.RunID] = essenceOf(document.JSON, document.Adopted)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	var added, altered int
	var oldCost, newCost float64
	for _, e := range old {
		oldCost += e.cost
	}
	for id, e := range rebuilt {
		newCost += e.cost
		if before, ok := old[id]; !ok {
			added++
		} else if before.content != e.content {
			altered++
		}
	}
	r.say("A replay of %s would leave %d documents: %d added, %d removed, %d altered.", r.source, len(rebuilt), added, len(old)-(len(rebuilt)-added), altered)
	r.say("Their cost would go from $%.2f to $%.2f (%+.2f). Nothing was changed.", oldCost, newCost, float64(int64(math.Round(100*(newCost-oldCost))))/100) // never -0.00
	return nil
}
