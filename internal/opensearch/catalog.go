package opensearch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Catalog is the indices that concern a source.
type Catalog struct {
	// Serving and Previous are empty if there is none.
	Serving, Previous string
	// Outdated says that Serving has the mapping of an earlier release.
	Outdated bool
	// Unfinished indices are being built, or were when a replay was killed.
	// Older ones served before Previous, or were rolled back from.
	Unfinished, Older []string
	// Foreign indices are not qstream's, and either stand in the alias's way or would count its jobs twice.
	Foreign []string
	// EDHNamed indices answer to EDHName, whoever's they are.
	EDHNamed []string
	// Adopted says that the source has runs of EDH's. Survey cannot tell, so a replay that has read some sets it.
	Adopted bool
}

// stamp is in the mapping of each index that qstream creates. A name alone does not say whose an index is:
// names ignore case, and those of one source can begin with the prefix of another.
type stamp struct {
	job.Source
	MappingVersion int `json:"mapping_version"`
	// The rest is explained at Standing.
	Version  int      `json:"version"`
	Replayed Replayed `json:"replayed,omitzero"`
	Lacking  bool     `json:"lacking,omitempty"`
}

// listing is what Survey must know of an index.
type listing struct {
	name    string
	aliases map[string]struct{}
	created time.Time
	// stamp is nil if qstream did not create the index.
	stamp *stamp
}

func (l listing) has(alias string) bool {
	_, found := l.aliases[alias]
	return found
}

func (l listing) answersTo(name string) bool { return l.name == name || l.has(name) }

// Survey finds a source's indices. It changes nothing.
func (c *Client) Survey(ctx context.Context, source job.Source) (Catalog, error) {
	indices, err := c.list(ctx, indexPrefix(source)+"*", dashboardPattern)
	if err != nil {
		return Catalog{}, err
	}
	var catalog Catalog
	for _, index := range indices {
		if index.answersTo(EDHName(source)) {
			catalog.EDHNamed = append(catalog.EDHNamed, index.name)
		}
		switch {
		case index.stamp == nil:
			inTheWay, err := c.isInTheWay(ctx, source, index)
			if err != nil {
				return Catalog{}, err
			}
			if inTheWay {
				catalog.Foreign = append(catalog.Foreign, index.name)
			}
		case index.stamp.Source == source:
			catalog.addOwn(source, index)
		case index.has(Alias(source)):
			return Catalog{}, fmt.Errorf("the alias %s serves %s, so it cannot serve %s too; "+
				"index names ignore case, so give one of them another --cluster",
				Alias(source), index.stamp.Source, source)
		}
	}
	return catalog, nil
}

func (c *Catalog) addOwn(source job.Source, index listing) {
	switch {
	case index.has(Alias(source)):
		c.Serving = index.name
		c.Outdated = index.stamp.MappingVersion < mappingVersion
	case index.has(PreviousAlias(source)):
		c.Previous = index.name
	case index.has(BuildingAlias(index.name)):
		c.Unfinished = append(c.Unfinished, index.name)
	default:
		c.Older = append(c.Older, index.name)
	}
}

// list returns the indices that match some patterns, by their own name or by an alias, in the order of their names.
func (c *Client) list(ctx context.Context, patterns ...string) ([]listing, error) {
	// The date also keeps an index in the answer that has nothing else to show.
	wanted := []string{"*.aliases", "*.mappings._meta", "*.settings.index.creation_date"}
	answer, err := c.api.Indices.Get(ctx, opensearchapi.IndicesGetReq{
		Indices: patterns,
		Params:  opensearchapi.IndicesGetParams{FilterPath: wanted},
	})
	if err != nil {
		return nil, err
	}
	byName := *answer.IndicesGetRespData
	var indices []listing
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		index := byName[name]
		indices = append(indices, listing{
			name:    name,
			aliases: index.Aliases,
			created: readCreation(index.Settings),
			stamp:   readStamp(index.Mappings),
		})
	}
	return indices, nil
}

func readCreation(settings json.RawMessage) time.Time {
	var dated struct {
		Index struct {
			Millis int64 `json:"creation_date,string"`
		}
	}
	_ = json.Unmarshal(settings, &dated) // every index has one
	return time.UnixMilli(dated.Index.Millis)
}

func readStamp(mappings json.RawMessage) *stamp {
	var stamped struct {
		Meta struct{ Qstream *stamp } `json:"_meta"`
	}
	if json.Unmarshal(mappings, &stamped) != nil {
		return nil // an index with no _meta, or with one that qstream did not write
	}
	return stamped.Meta.Qstream
}

// isInTheWay reports whether an index of somebody else's has the source's alias, or shows its jobs to dashboards.
func (c *Client) isInTheWay(ctx context.Context, source job.Source, index listing) (bool, error) {
	if index.answersTo(Alias(source)) {
		return true, nil
	}
	if strings.HasPrefix(index.name, "qstream_") {
		return false, nil
	}
	cluster := Object{"value": source.Cluster, "case_insensitive": true}
	jobs, err := c.Count(ctx, index.name, Object{"term": Object{"soca_cluster_id.keyword": cluster}})
	if IsNotFound(err) {
		return false, nil // it was deleted since it was listed
	}
	return jobs > 0, err
}

// CheckForeign says why qstream must not write beside the foreign indices, if there are any.
func (c Catalog) CheckForeign(source job.Source) error {
	if len(c.Foreign) == 0 {
		return nil
	}
	harm := "holds jobs of cluster " + source.Cluster + ", which " + dashboardPattern + " would then count twice"
	if c.Foreign[0] == Alias(source) {
		harm = "has the name that its alias needs"
	}
	return fmt.Errorf("qstream did not create the index %s, which %s; it is untouched. "+
		"To carry its documents over, stop EDH's job_tracking cron job and run qstream replay --adopt",
		c.Foreign[0], harm)
}
