package wire

import "github.com/twmb/franz-go/pkg/kgo"

// Document is a finished job document, with what a sink must know to store it without parsing it.
type Document struct {
	Source
	RunID string
	JSON  []byte
	// Unpriced says that the document has an unpriced_reason in place of a cost.
	Unpriced bool
	// Adopted marks a document from EDH's index. A document of the same run from the log replaces it.
	Adopted bool
}

// Headers name the source of a message, so that readers can filter without parsing.
func (s Source) Headers() []kgo.RecordHeader {
	return []kgo.RecordHeader{{Key: "cluster", Value: []byte(s.Cluster)}, {Key: "scheduler", Value: []byte(s.Scheduler)}}
}

// SourceOf reads the headers that Source.Headers wrote.
func SourceOf(r *kgo.Record) (source Source) {
	for _, h := range r.Headers {
		switch h.Key {
		case "cluster":
			source.Cluster = string(h.Value)
		case "scheduler":
			source.Scheduler = string(h.Value)
		}
	}
	return source
}
