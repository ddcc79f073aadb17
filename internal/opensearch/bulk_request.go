package opensearch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// post makes one attempt at a request, and returns a result for each document.
// It goes round the API's Bulk, whose retries would send the same body again where ours must split it.
func (b *bulk) post(ctx context.Context, documents []wire.Document) ([]Error, error) {
	params := opensearchapi.BulkParams{
		RequireAlias: new(true), // or a write after the index was deleted would create one with no mapping
		FilterPath:   []string{"items.*.status", "items.*.error.type", "items.*.error.reason"},
	}
	if b.refresh.Swap(false) {
		params.Refresh = "true"
	}
	body := bytes.NewReader(b.encode(documents))
	request, err := opensearchapi.BulkReq{Index: b.alias, Body: body, Params: params}.GetRequest(http.MethodPost)
	if err != nil {
		return nil, err
	}
	answer, err := b.client.transport.send(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	results, err := parseResults(answer)
	if err != nil {
		return nil, err
	}
	if len(results) != len(documents) {
		return nil, fmt.Errorf("OpenSearch gave %d results for %d documents", len(results), len(documents))
	}
	return results, nil
}

// encode writes two lines for each document: the action, and the document as it is.
func (b *bulk) encode(documents []wire.Document) []byte {
	const actionBytes = 64
	size := 0
	for _, document := range documents {
		size += actionBytes + len(document.JSON)
	}
	body := make([]byte, 0, size)
	for _, document := range documents {
		body = b.appendAction(body, &document)
		if document.JSON != nil {
			body = append(body, document.JSON...)
			body = append(body, '\n')
		}
	}
	return body
}

// appendAction has OpenSearch keep the document of the highest rank, in whatever order they arrive.
// One that was created has version 1, and an external version is refused unless it is higher than the stored one.
func (b *bulk) appendAction(body []byte, document *wire.Document) []byte {
	mayReplace := document.Revision > 0 || b.logWins && !document.Adopted
	switch {
	case document.JSON == nil:
		body = append(body, `{"delete":{"_id":`...)
	case mayReplace:
		body = fmt.Appendf(body, `{"index":{"version_type":"external","version":%d,"_id":`, 1+document.Rank())
	default:
		body = append(body, `{"create":{"_id":`...)
	}
	body = jsonappend.String(body, document.RunID)
	return append(body, "}}\n"...)
}

func parseResults(answer []byte) ([]Error, error) {
	var parsed struct {
		// An item has one member, which is named for its action.
		Items []map[string]struct {
			Status int
			Error  Error
		}
	}
	if err := json.Unmarshal(answer, &parsed); err != nil {
		return nil, err
	}
	var results []Error
	for _, item := range parsed.Items {
		for _, result := range item {
			result.Error.Status = result.Status
			results = append(results, result.Error)
		}
	}
	return results, nil
}
