// Package schemas defines the messages of qstream's public topics, their JSON
// Schemas, and the mapping of the OpenSearch index.
//
// Within a schema version fields are only added, so readers must ignore those
// that they do not know.
package schemas

import (
	"encoding/json"
	"maps"
	"reflect"
	"time"
)

// Version is the schema_version of the messages that this release writes.
const Version = 1

// Envelope is common to all messages of a cluster.
type Envelope struct {
	SchemaVersion int    `json:"schema_version"`
	Cluster       string `json:"cluster"`
	Scheduler     string `json:"scheduler"`
	// Stream is the id of the raw topic. Seq compares only within one stream, cluster and scheduler.
	Stream string `json:"stream"`
	// Seq orders messages. It is the offset in the raw topic of the line that led to this one,
	// or a little more where that is needed for the events' numbers to rise.
	Seq int64 `json:"seq"`
}

// Event is one parsed record of the accounting log.
type Event struct {
	Envelope
	// ID is the record's file and byte offset.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Type is the record's letter, such as Q, S or E. Case matters.
	Type string `json:"type"`
	// JobID is as logged: 12.host, 12[3].host, R9.host or license.
	JobID string            `json:"job_id"`
	User  string            `json:"user,omitempty"`
	Attrs map[string]string `json:"attrs"`
	// Text is the message of a record that is prose and not attributes.
	Text string `json:"text,omitempty"`
}

// Usage is what one user holds now. It replaces the user's earlier usage.
type Usage struct {
	Envelope
	User      string `json:"user"`
	Running   int    `json:"running"`
	Suspended int    `json:"suspended"`
	// Queued counts jobs and subjobs that are neither held nor deferred.
	Queued int `json:"queued"`
	// Resources are the amounts in use, as counts or bytes.
	Resources map[string]float64 `json:"resources"`
}

// Budget is the balance of one budget. It replaces the last with the same field, value and period.
// It has no Envelope, since it sums all clusters.
type Budget struct {
	SchemaVersion int `json:"schema_version"`
	// Field and Value say whose budget it is, as project and aero do.
	Field string `json:"field"`
	Value string `json:"value"`
	// To is the first moment after the period. Either is zero if the period has no such bound.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// At is when the balance was struck.
	At       time.Time `json:"at"`
	Currency string    `json:"currency"`
	Amount   float64   `json:"amount"`
	// Spent is the period's part of the runs that have ended, and Accruing of those that still go on.
	Spent    float64 `json:"spent"`
	Accruing float64 `json:"accruing"`
	// Forecast is the total at the period's end, at the pace of the last week. It is nil if there is no end.
	Forecast *float64 `json:"forecast"`
	// Over says that Spent and Accruing together have reached Amount.
	Over bool `json:"over"`
	// Unpriced counts the runs that are left out for want of a price.
	Unpriced int64 `json:"unpriced"`
	// Doubts has a sentence for each other reason why the figures may be wrong.
	Doubts []string `json:"doubts,omitempty"`
	// Removed says that the site has taken the budget out of its file. The figures are then 0.
	Removed bool `json:"removed,omitempty"`
}

// Reject is a line that could not be read, or a document that OpenSearch refused.
type Reject struct {
	Envelope
	// Stage is "process" or "opensearch".
	Stage  string `json:"stage"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Reason string `json:"reason"`
	// Line is the text, or the beginning of a long one. The raw topic has the exact bytes at Seq.
	Line string `json:"line"`
}

// Job describes one run of a job. It has the fields that most readers need;
// Fields has the whole document, with the site's own attributes.
type Job struct {
	Envelope
	RunID string `json:"run_id"`
	// JobID is the id up to the first dot.
	JobID   string `json:"job_id"`
	User    string `json:"user"`
	Group   string `json:"group"`
	Account string `json:"account"`
	Project string `json:"project"`
	Name    string `json:"jobname"`
	Queue   string `json:"queue"`
	// Outcome is completed, failed, deleted, requeued or lost.
	Outcome string `json:"outcome"`
	// Start and End are epoch seconds.
	Start            int64    `json:"start"`
	End              int64    `json:"end"`
	WaitSeconds      int64    `json:"wait_seconds"`
	SuspendedSeconds int64    `json:"suspended_seconds"`
	SuspendCount     int      `json:"suspend_count"`
	CoreHours        float64  `json:"core_hours"`
	ExecNodes        []string `json:"exec_nodes"`
	NodeClasses      []string `json:"node_classes"`
	// Requested and Used are in bytes, seconds or counts.
	Requested map[string]float64 `json:"requested"`
	Used      map[string]float64 `json:"used"`
	// Cost is nil when UnpricedReason says why.
	Cost           *float64 `json:"cost"`
	PriceSource    string   `json:"price_source"`
	UnpricedReason string   `json:"unpriced_reason"`

	Fields map[string]any `json:"-"`
}

// named goes by exact names, since encoding/json ignores case and would take a site's resource "Cost" for ours.
func (j *Job) named() map[string]any {
	return map[string]any{
		"schema_version":    &j.SchemaVersion,
		"cluster":           &j.Cluster,
		"scheduler":         &j.Scheduler,
		"stream":            &j.Stream,
		"seq":               &j.Seq,
		"run_id":            &j.RunID,
		"job_id":            &j.JobID,
		"user":              &j.User,
		"group":             &j.Group,
		"account":           &j.Account,
		"project":           &j.Project,
		"jobname":           &j.Name,
		"queue":             &j.Queue,
		"outcome":           &j.Outcome,
		"start":             &j.Start,
		"end":               &j.End,
		"wait_seconds":      &j.WaitSeconds,
		"suspended_seconds": &j.SuspendedSeconds,
		"suspend_count":     &j.SuspendCount,
		"core_hours":        &j.CoreHours,
		"exec_nodes":        &j.ExecNodes,
		"node_classes":      &j.NodeClasses,
		"requested":         &j.Requested,
		"used":              &j.Used,
		"cost":              &j.Cost,
		"price_source":      &j.PriceSource,
		"unpriced_reason":   &j.UnpricedReason,
	}
}

// UnmarshalJSON fills both the named fields and Fields.
func (j *Job) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*j = Job{}
	for name, field := range j.named() {
		if value, ok := fields[name]; ok {
			if err := json.Unmarshal(value, field); err != nil {
				return err
			}
		}
	}
	return json.Unmarshal(data, &j.Fields)
}

// MarshalJSON writes Fields, and over them the named fields. An empty one that Fields lacks is left out.
func (j Job) MarshalJSON() ([]byte, error) {
	document := map[string]any{}
	maps.Copy(document, j.Fields)
	for name, field := range j.named() {
		if _, present := document[name]; present || !reflect.ValueOf(field).Elem().IsZero() {
			document[name] = field
		}
	}
	return json.Marshal(document)
}
