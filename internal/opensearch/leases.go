package opensearch

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

const leaseIndex = "qstream_replays"

// Lease is one version of the document that says who replays an alias. The zero Lease is one that nobody holds.
// Two that are equal are the same version: each write makes a new one, even by the same holder.
type Lease struct {
	Holder string

	seqNo, primaryTerm int
}

// IsFree reports whether there is no such document.
func (l Lease) IsFree() bool { return l == Lease{} }

// PrepareLeases creates the index that holds the leases, unless it exists.
func (c *Client) PrepareLeases(ctx context.Context) error {
	definition := indexDefinition{
		Settings: Object{"number_of_shards": 1, "auto_expand_replicas": "0-1"},
		Mappings: Object{"dynamic": false},
	}
	return c.createIndex(ctx, leaseIndex, definition, Object{})
}

// ReadLease returns an alias's lease as it is now.
func (c *Client) ReadLease(ctx context.Context, alias string) (Lease, error) {
	answer, err := c.api.Document.Get(ctx, opensearchapi.DocumentGetReq{Index: leaseIndex, DocumentID: alias})
	if IsNotFound(err) {
		return Lease{}, nil
	}
	if err != nil {
		return Lease{}, err
	}
	lease := Lease{seqNo: answer.SeqNo, primaryTerm: answer.PrimaryTerm}
	err = json.Unmarshal(answer.Source, &lease)
	return lease, err
}

// TakeLease writes the lease if it is still as it was, and returns how it is afterwards, whoever holds it.
// A conflict does not tell that: it may be with our own attempt, whose answer was lost.
func (c *Client) TakeLease(ctx context.Context, alias, holder string, was Lease) (Lease, error) {
	condition := opensearchapi.IndexParams{IfSeqNo: &was.seqNo, IfPrimaryTerm: &was.primaryTerm}
	if was.IsFree() {
		condition = opensearchapi.IndexParams{OpType: "create"}
	}
	_, err := c.api.Index(ctx, opensearchapi.IndexReq{
		Index:      leaseIndex,
		DocumentID: alias,
		Body:       encode(Object{"holder": holder}),
		Params:     condition,
	})
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return Lease{}, err
	}
	return c.ReadLease(ctx, alias)
}

// ReleaseLease deletes the lease, unless somebody else holds it.
func (c *Client) ReleaseLease(ctx context.Context, alias, holder string) error {
	lease, err := c.ReadLease(ctx, alias)
	if err != nil || lease.Holder != holder {
		return err
	}
	_, err = c.api.Document.Delete(ctx, opensearchapi.DocumentDeleteReq{Index: leaseIndex, DocumentID: alias})
	return err
}
