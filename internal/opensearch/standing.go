package opensearch

import (
	"context"
	"fmt"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

// stampVersion 2 says whether an index was replayed. The stamps of version 1 have no version.
const stampVersion = 2

// Standing is what an index says of how it was filled.
type Standing struct {
	// Index is empty if there is none.
	Index string
	// Replayed is zero unless a replay has filled the index.
	Replayed Replayed
	// Lacking says that the index lacks runs that the jobs topic no longer has.
	Lacking bool
	// UnknownBefore is when an index with a stamp of version 1 was created. A replay may have filled it then.
	UnknownBefore time.Time
}

// Replayed says that a replay has read a raw topic up to an offset, exclusive.
type Replayed struct {
	Stream string `json:"stream"`
	Next   int64  `json:"next"`
}

// Covers reports whether the replay has read a line. What follows from that line was then the replay's to say.
func (r Replayed) Covers(stream string, seq int64) bool { return stream == r.Stream && seq < r.Next }

func (l listing) standing() Standing {
	standing := Standing{Index: l.name}
	if l.stamp == nil {
		return standing
	}
	standing.Replayed = l.stamp.Replayed
	standing.Lacking = l.stamp.Lacking
	if l.stamp.Version < stampVersion {
		standing.UnknownBefore = l.created
	}
	return standing
}

// Standing describes the index that an alias, or its own name, names.
func (c *Client) Standing(ctx context.Context, alias string) (Standing, error) {
	indices, err := c.list(ctx, alias)
	if IsNotFound(err) {
		return Standing{}, nil
	}
	if err != nil || len(indices) == 0 {
		return Standing{}, err
	}
	return indices[0].standing(), nil
}

// MarkReplayed notes in an index that it has all that follows from the lines which a replay has read.
func (c *Client) MarkReplayed(ctx context.Context, index string, replayed Replayed) error {
	return c.restamp(ctx, index, func(s *stamp) {
		s.Version = stampVersion
		s.Replayed = replayed
		s.Lacking = false
	})
}

// MarkLacking notes in an index that only a replay can make it whole. The note outlasts the evidence for it.
func (c *Client) MarkLacking(ctx context.Context, index string) error {
	return c.restamp(ctx, index, func(s *stamp) { s.Lacking = true })
}

func (c *Client) restamp(ctx context.Context, index string, change func(*stamp)) error {
	indices, err := c.list(ctx, index)
	if err != nil {
		return err
	}
	if len(indices) != 1 || indices[0].stamp == nil {
		return fmt.Errorf("qstream did not create the index %s", index)
	}
	changed := indices[0].stamp
	change(changed)
	body := encode(Object{"_meta": Object{"qstream": changed}})
	_, err = c.api.Indices.Mapping.Put(ctx, opensearchapi.MappingPutReq{Indices: []string{index}, Body: body})
	return err
}

// Has reports whether an index has a run, searchable yet or not.
func (c *Client) Has(ctx context.Context, index, runID string) (bool, error) {
	_, err := c.api.Document.Get(ctx, opensearchapi.DocumentGetReq{Index: index, DocumentID: runID})
	if IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
