package opensearch

import (
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// EDHName is what EDH's script calls a source's index. Its manual has the two parts the other way round, as in Alias.
func EDHName(source job.Source) string {
	return "edh_jobs_" + strings.ToLower(source.Scheduler+"_"+source.Cluster)
}

// moveEDHName returns the actions of a swap that make an index answer to EDH's name, if it should.
// Left on the old index, the name would show that to dashboards too, and each run would count twice.
func (c Catalog) moveEDHName(source job.Source, index string) (actions []Object) {
	name := EDHName(source)
	if name == Alias(source) {
		return nil
	}
	own := slices.Concat([]string{c.Serving, c.Previous}, c.Older)
	isWanted := c.Adopted || len(c.EDHNamed) > 0
	for _, holder := range c.EDHNamed {
		switch {
		case holder == index, slices.Contains(c.Foreign, holder):
		case slices.Contains(own, holder):
			actions = append(actions, Object{"remove": Object{"index": holder, "alias": name}})
		default:
			isWanted = false // it is somebody else's
		}
	}
	if !isWanted {
		return actions
	}
	// It takes no writes, or EDH's script, if it still ran, would add each job a second time.
	return append(actions, Object{"add": Object{"index": index, "alias": name, "is_write_index": false}})
}
