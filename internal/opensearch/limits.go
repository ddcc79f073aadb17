package opensearch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// limit is a rule by which a cluster, such as a managed service's, refuses a setting of an index.
// It is learnt from the refusal, because a user may have no right to read the cluster's settings.
type limit struct {
	setting string
	// refusal is in the reason that OpenSearch gives.
	refusal string
	// values are tried in this order. The figure in a refusal is of no use, since it is rounded down.
	values []any
}

var limits = []limit{
	{
		// Each zone must get as many copies, so no small number suits both two zones and three.
		setting: "auto_expand_replicas",
		refusal: "multiple of total awareness attributes",
		values:  []any{"0-1", "0-2", "0-3", "0-4", "0-5"},
	},
	{
		setting: "refresh_interval",
		refusal: "cluster.minimum.index.refresh_interval",
		values:  []any{"500ms", "1s", "2s", "5s", "10s", "30s", "1m", "5m", "1h"},
	},
}

// withinLimits makes a request that sends these settings, and changes them until the cluster takes them.
func withinLimits(settings Object, request func() error) error {
	for {
		err := request()
		broken, found := limitBehind(err)
		if !found {
			return err
		}
		refused := settings[broken.setting]
		next := slices.Index(broken.values, refused) + 1 // the first, after one that is not among them
		if next == len(broken.values) {
			return fmt.Errorf("the cluster takes no %s up to %s; relax its limit (%w)", broken.setting, refused, err)
		}
		settings[broken.setting] = broken.values[next]
	}
}

func limitBehind(err error) (limit, bool) {
	answer, answered := errors.AsType[*Error](err)
	for _, l := range limits {
		if answered && strings.Contains(answer.Reason, l.refusal) {
			return l, true
		}
	}
	return limit{}, false
}
