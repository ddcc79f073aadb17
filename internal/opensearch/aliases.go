package opensearch

import (
	"context"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/job"
)

// dashboardPattern is what dashboards query. It matches each source's alias, and none of the indices behind them:
// a wildcard counts every index that it matches, so an index kept for a rollback would count each run twice.
const dashboardPattern = "edh_jobs_*"

func suffix(source job.Source) string {
	return strings.ToLower(source.Cluster + "_" + source.Scheduler)
}

// indexPrefix begins the names of a source's indices.
func indexPrefix(source job.Source) string { return "qstream_jobs_" + suffix(source) + "-" }

// Alias names the index that serves a source's documents.
func Alias(source job.Source) string { return "edh_jobs_" + suffix(source) }

// PreviousAlias names the index that a rollback would restore.
func PreviousAlias(source job.Source) string { return indexPrefix(source) + "previous" }

// BuildingAlias marks an index that a replay has not finished. Writing through
// it, and never to the index's own name, cannot create an index by accident.
func BuildingAlias(index string) string { return index + "-building" }

// ResolveAlias returns the index that an alias names, or "". Given the name of an index, it returns that.
func (c *Client) ResolveAlias(ctx context.Context, alias string) (string, error) {
	answer, err := c.api.Indices.Alias.Get(ctx, opensearchapi.AliasGetReq{Indices: []string{alias}})
	if IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	for index := range answer.GetIndices() {
		return index, nil
	}
	return "", nil
}

// Swap makes an index serve a source. If the index was being built, the one that served until now becomes the
// previous. If it is the catalog's previous one, none does: a second rollback must not undo the first.
// The catalog's foreign indices are deleted, so copy them first. EDH's name moves with the source's alias.
//
// It is one atomic request, so a query sees the old index or the new, never both or neither.
// If the aliases are no longer as the catalog says, it fails and changes nothing.
func (c *Client) Swap(ctx context.Context, source job.Source, catalog Catalog, index string) error {
	var actions []Object
	remove := func(index, alias string) {
		actions = append(actions, Object{"remove": Object{"index": index, "alias": alias, "must_exist": true}})
	}
	isRollback := index == catalog.Previous
	if isRollback {
		remove(index, PreviousAlias(source))
	} else {
		remove(index, BuildingAlias(index))
		if catalog.Previous != "" && catalog.Serving != "" {
			remove(catalog.Previous, PreviousAlias(source))
		}
	}
	if catalog.Serving != "" {
		remove(catalog.Serving, Alias(source))
	}
	if catalog.Serving != "" && !isRollback {
		actions = append(actions, Object{"add": Object{"index": catalog.Serving, "alias": PreviousAlias(source)}})
	}
	for _, foreign := range catalog.Foreign {
		actions = append(actions, Object{"remove_index": Object{"index": foreign}})
	}
	actions = append(actions, Object{"add": Object{"index": index, "alias": Alias(source), "is_write_index": true}})
	actions = append(actions, catalog.moveEDHName(source, index)...)
	_, err := c.api.Aliases(ctx, opensearchapi.AliasesReq{Body: encode(Object{"actions": actions})})
	return err
}
