package opensearch

import (
	"context"
	"encoding/json"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// DaySeconds is the length of the days by which runs are tallied. They begin at midnight, UTC.
const DaySeconds = 24 * 60 * 60

// Tally sums up the runs that ended on one day. The sums are exact up to some five million runs.
type Tally struct {
	Runs         int64
	Starts, Ends float64
}

// Tallies returns an index's, by the beginning of their day.
func (c *Client) Tallies(ctx context.Context, index string) (map[int64]Tally, error) {
	sum := func(field string) Object { return Object{"sum": Object{"field": field}} }
	body := Object{"size": 0, "aggs": Object{"days": Object{
		"histogram": Object{"field": "end", "interval": DaySeconds, "min_doc_count": 1, "missing": 0},
		"aggs":      Object{"starts": sum("start"), "ends": sum("end")},
	}}}
	answer, err := c.api.Search(ctx, &opensearchapi.SearchReq{
		Indices: []string{index},
		Body:    encode(body),
		Params:  opensearchapi.SearchParams{AllowPartialSearchResults: new(false)},
	})
	if err != nil {
		return nil, err
	}
	var found struct {
		Days struct {
			Buckets []struct {
				Key          float64
				Count        int64 `json:"doc_count"`
				Starts, Ends struct{ Value float64 }
			}
		}
	}
	err = json.Unmarshal(answer.Aggregations, &found)
	tallies := map[int64]Tally{}
	for _, day := range found.Days.Buckets {
		tallies[int64(day.Key)] = Tally{Runs: day.Count, Starts: day.Starts.Value, Ends: day.Ends.Value}
	}
	return tallies, err
}

// StoredRun is a run in an index, with the place in a raw topic from which it follows.
type StoredRun struct {
	wire.Run
	Stream string
	Seq    int64
}

// ScanEnded hands visit the runs that ended from one time up to another, exclusive.
func (c *Client) ScanEnded(ctx context.Context, index string, from, to int64, visit func(StoredRun)) error {
	outside := []Object{{"range": Object{"end": Object{"lt": from}}}, {"range": Object{"end": Object{"gte": to}}}}
	search := Object{
		"query":   Object{"bool": Object{"must_not": outside}}, // so that a document without an end is among them
		"_source": []string{"job_id", "start", "end", "stream", "seq"},
	}
	return c.scan(ctx, index, search, func(hits []Hit) error {
		for _, hit := range hits {
			fields, _ := document.Decode(hit.Source) // what cannot be read has no times, and so is no run of the log's
			envelope, _ := fields.Envelope()
			start, _ := fields.Number("start")
			end, _ := fields.Number("end")
			run := wire.Run{ID: hit.ID, JobID: fields.Text("job_id"), Start: int64(start), End: int64(end)}
			visit(StoredRun{Run: run, Stream: envelope.Stream, Seq: envelope.Seq})
		}
		return ctx.Err()
	})
}
