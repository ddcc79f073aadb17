package opensearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/schemas"
)

// pattern is what dashboards query. It matches each source's alias, and none of the indices behind them.
const pattern = "edh_jobs_*"

// mappingVersion is that of schemas/mapping.json. Raise it with each change there.
const mappingVersion = 1

func suffix(source job.Source) string {
	return strings.ToLower(source.Cluster + "_" + source.Scheduler)
}

// Alias names the index that serves a source's documents.
func Alias(source job.Source) string { return "edh_jobs_" + suffix(source) }

// PreviousAlias names the index that a rollback would restore.
func PreviousAlias(source job.Source) string { return "qstream_jobs_" + suffix(source) + "-previous" }

// BuildingAlias marks an index that a replay has not finished. Writing through
// it, and never to the index's own name, cannot create an index by accident.
func BuildingAlias(index string) string { return index + "-building" }

// Catalog is the indices that concern a source.
type Catalog struct {
	// Serving and Previous are empty if there is none.
	Serving, Previous string
	// Outdated says that Serving has the mapping of an earlier release.
	Outdated          bool
	Unfinished, Older []string
	// Foreign indices are not qstream's, and either stand in the alias's way or would count its jobs twice.
	Foreign []string
}

// stamp is in the mapping of each index that qstream creates.
type stamp struct {
	job.Source
	MappingVersion int `json:"mapping_version"`
}

// Survey finds a source's indices. It changes nothing.
func (c *Client) Survey(ctx context.Context, source job.Source) (catalog Catalog, err error) {
	var indices map[string]struct {
		Aliases  map[string]struct{}
		Mappings struct {
			Meta struct{ Qstream *stamp } `json:"_meta"`
		}
	}
	// The uuid keeps an index in the answer that has nothing else to show.
	path := "/qstream_jobs_" + suffix(source) + "-*," + pattern + "?filter_path=*.aliases,*.mappings._meta,*.settings.index.uuid"
	if err := c.Do(ctx, http.MethodGet, path, nil, &indices); err != nil {
		return catalog, err
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		has := func(alias string) bool { _, ok := indices[name].Aliases[alias]; return ok }
		switch stamp := indices[name].Mappings.Meta.Qstream; {
		case stamp == nil:
			held, err := c.Count(ctx, name, ofCluster(source.Cluster))
			if err != nil && !HasStatus(err, http.StatusNotFound) {
				return catalog, err
			}
			if name == Alias(source) || has(Alias(source)) || held > 0 && !strings.HasPrefix(name, "qstream_") {
				catalog.Foreign = append(catalog.Foreign, name)
			}
		case stamp.Source != source && has(Alias(source)):
			return catalog, fmt.Errorf("the alias %s serves %s, so it cannot serve %s too; index names ignore case, so give one of them another --cluster", Alias(source), stamp.Source, source)
		case stamp.Source != source:
		case has(Alias(source)):
			catalog.Serving, catalog.Outdated = name, stamp.MappingVersion < mappingVersion
		case has(PreviousAlias(source)):
			catalog.Previous = name
		case has(BuildingAlias(name)):
			catalog.Unfinished = append(catalog.Unfinished, name)
		default:
			catalog.Older = append(catalog.Older, name)
		}
	}
	return catalog, nil
}

func ofCluster(cluster string) Object {
	return Object{"term": Object{"soca_cluster_id.keyword": Object{"value": cluster, "case_insensitive": true}}}
}

// CheckForeign says why qstream must not write beside the foreign indices, if there are any.
func (c Catalog) CheckForeign(source job.Source) error {
	if len(c.Foreign) == 0 {
		return nil
	}
	harm := "holds jobs of cluster " + source.Cluster + ", which " + pattern + " would then count twice"
	if c.Foreign[0] == Alias(source) {
		harm = "has the name that its alias needs"
	}
	return fmt.Errorf("qstream did not create the index %s, which %s; it is untouched. To carry its documents over, stop EDH's job_tracking cron job and run qstream replay --adopt", c.Foreign[0], harm)
}

type indexDefinition struct {
	Settings Object `json:"settings"`
	Mappings Object `json:"mappings"`
	Aliases  Object `json:"aliases"`
}

func readDefinition() (definition indexDefinition, err error) {
	data, err := schemas.Files.ReadFile("mapping.json")
	err = errors.Join(err, json.Unmarshal(data, &definition))
	return definition, err
}

// Create makes an empty index, which either serves at once or is marked as being built.
func (c *Client) Create(ctx context.Context, source job.Source, serving bool) (name string, err error) {
	definition, err := readDefinition()
	if err != nil {
		return "", err
	}
	name = "qstream_jobs_" + suffix(source) + "-" + time.Now().UTC().Format("20060102-150405.000")
	definition.Mappings["_meta"] = Object{"qstream": stamp{source, mappingVersion}}
	// An alias has one write index, so of two processes that create the first one at once, one fails.
	definition.Aliases = Object{Alias(source): Object{"is_write_index": true}}
	if !serving {
		definition.Aliases, definition.Settings["refresh_interval"] = Object{BuildingAlias(name): Object{}}, "-1"
	}
	err = c.Do(ctx, http.MethodPut, "/"+name, definition, nil)
	if IsExisting(err) {
		err = nil // an attempt whose answer was lost has made it
	}
	return name, err
}

// StartRefreshing gives an index that was being built the refresh interval of one that serves.
func (c *Client) StartRefreshing(ctx context.Context, index string) error {
	definition, err := readDefinition()
	if err != nil {
		return err
	}
	return c.Do(ctx, http.MethodPut, "/"+url.PathEscape(index)+"/_settings", Object{"refresh_interval": definition.Settings["refresh_interval"]}, nil)
}

// IsExisting reports whether an index could not be created because it is there.
func IsExisting(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Type == "resource_already_exists_exception"
}

// Behind returns the index that an alias names, or "".
func (c *Client) Behind(ctx context.Context, alias string) (string, error) {
	var indices Object
	if err := c.Do(ctx, http.MethodGet, "/"+alias+"/_alias", nil, &indices); err != nil && !HasStatus(err, http.StatusNotFound) {
		return "", err
	}
	for name := range indices {
		return name, nil
	}
	return "", nil
}

// Refresh makes all that has been written searchable.
func (c *Client) Refresh(ctx context.Context, index string) error {
	return c.Do(ctx, http.MethodPost, "/"+url.PathEscape(index)+"/_refresh", nil, nil)
}

// Delete removes an index. One that is gone already is no error.
func (c *Client) Delete(ctx context.Context, index string) error {
	return c.Do(ctx, http.MethodDelete, "/"+index+"?ignore_unavailable=true", nil, nil)
}
