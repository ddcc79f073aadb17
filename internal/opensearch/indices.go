package opensearch

import (
	"context"
	"encoding/json"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/schemas"
)

// mappingVersion is that of schemas/mapping.json. Raise it with each change there.
const mappingVersion = 1

type indexDefinition struct{ Settings, Mappings Object }

func readDefinition() (indexDefinition, error) {
	data, err := schemas.Files.ReadFile("mapping.json")
	if err != nil {
		return indexDefinition{}, err
	}
	var definition indexDefinition
	err = json.Unmarshal(data, &definition)
	return definition, err
}

// CreateServing makes an empty index that has the source's alias, and returns its name.
// An alias has one write index, so of two processes that create the first one at once, one fails.
func (c *Client) CreateServing(ctx context.Context, source job.Source) (string, error) {
	definition, err := readDefinition()
	if err != nil {
		return "", err
	}
	name := newIndexName(source)
	aliases := Object{Alias(source): Object{"is_write_index": true}}
	return name, c.create(ctx, source, name, definition, aliases)
}

// CreateBuilding makes an empty index for a replay to fill, and returns its name. It does not refresh by itself.
func (c *Client) CreateBuilding(ctx context.Context, source job.Source) (string, error) {
	definition, err := readDefinition()
	if err != nil {
		return "", err
	}
	definition.Settings["refresh_interval"] = "-1"
	name := newIndexName(source)
	aliases := Object{BuildingAlias(name): Object{}}
	return name, c.create(ctx, source, name, definition, aliases)
}

func newIndexName(source job.Source) string {
	return indexPrefix(source) + time.Now().UTC().Format("20060102-150405.000")
}

func (c *Client) create(
	ctx context.Context, source job.Source, name string, definition indexDefinition, aliases Object,
) error {
	mark := stamp{Source: source, MappingVersion: mappingVersion, Version: stampVersion}
	definition.Mappings["_meta"] = Object{"qstream": mark}
	return c.createIndex(ctx, name, definition, aliases)
}

func (c *Client) createIndex(ctx context.Context, name string, definition indexDefinition, aliases Object) error {
	return withinLimits(definition.Settings, func() error {
		body := Object{"settings": definition.Settings, "mappings": definition.Mappings, "aliases": aliases}
		_, err := c.api.Indices.Create(ctx, opensearchapi.IndicesCreateReq{Index: name, Body: encode(body)})
		return ignoreExisting(err)
	})
}

// StartRefreshing gives an index that was being built the refresh interval of one that serves.
func (c *Client) StartRefreshing(ctx context.Context, index string) error {
	definition, err := readDefinition()
	if err != nil {
		return err
	}
	return c.set(ctx, index, "refresh_interval", definition.Settings["refresh_interval"])
}

// BlockWrites closes an index to writes.
func (c *Client) BlockWrites(ctx context.Context, index string) error {
	return c.set(ctx, index, "index.blocks.write", true)
}

// AllowWrites undoes BlockWrites.
func (c *Client) AllowWrites(ctx context.Context, index string) error {
	return c.set(ctx, index, "index.blocks.write", nil)
}

func (c *Client) set(ctx context.Context, index, setting string, value any) error {
	settings := Object{setting: value}
	return withinLimits(settings, func() error {
		request := opensearchapi.SettingsPutReq{Indices: []string{index}, Body: encode(settings)}
		_, err := c.api.Indices.Settings.Put(ctx, request)
		return err
	})
}

// MapNewFields says whether an index makes new names searchable.
func (c *Client) MapNewFields(ctx context.Context, index string, on bool) error {
	request := opensearchapi.MappingPutReq{Indices: []string{index}, Body: encode(Object{"dynamic": on})}
	_, err := c.api.Indices.Mapping.Put(ctx, request)
	return err
}

// Clone copies an index, which must be closed to writes.
func (c *Client) Clone(ctx context.Context, index, target string) error {
	settings := Object{}
	return withinLimits(settings, func() error {
		body := encode(Object{"settings": settings})
		_, err := c.api.Indices.Clone(ctx, opensearchapi.IndicesCloneReq{Index: index, Target: target, Body: body})
		return ignoreExisting(err)
	})
}

// Refresh makes all that has been written searchable.
func (c *Client) Refresh(ctx context.Context, index string) error {
	_, err := c.api.Indices.Refresh(ctx, &opensearchapi.IndicesRefreshReq{Index: []string{index}})
	return err
}

// Delete removes an index. One that is gone already is no error.
func (c *Client) Delete(ctx context.Context, index string) error {
	_, err := c.api.Indices.Delete(ctx, opensearchapi.IndicesDeleteReq{
		Indices: []string{index},
		Params:  opensearchapi.IndicesDeleteParams{IgnoreUnavailable: new(true)},
	})
	return err
}
