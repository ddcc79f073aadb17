package report

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
)

// none stands for the value of a field that a run lacks.
const none = job.NoLabel

// newFieldsPrefix is that of the fields under the document's qstream object. It may be left out.
const newFieldsPrefix = "qstream."

// jobDocument is one that was stored, or the view of one.
type jobDocument interface {
	Values(name string) []string
	Names() []string
}

// fields are what --by and --where can ask of a run.
type fields struct {
	document jobDocument
	// at tells the run's day.
	at     time.Time
	labels []string
}

func (o *Options) fieldsOf(run jobDocument, at int64) fields {
	return fields{document: run, at: time.Unix(at, 0).In(o.Zone), labels: o.Labels}
}

// plainName drops the suffix with which dashboards spell a field.
func plainName(field string) string { return strings.TrimSuffix(field, ".keyword") }

// shortestName is the same for all spellings of a field.
func shortestName(field string) string {
	return strings.TrimPrefix(strings.TrimPrefix(plainName(field), newFieldsPrefix), "labels.")
}

// values spells a period, a label, a field of the document, or failing that one under qstream.
// A label comes before a resource of its name, with which users could choose who pays.
func (f fields) values(field string) []string {
	if layout, isPeriod := periodLayouts[field]; isPeriod {
		return []string{f.at.Format(layout)}
	}
	name := plainName(field)
	if label := strings.TrimPrefix(name, newFieldsPrefix); slices.Contains(f.labels, label) {
		return f.document.Values(document.LabelPrefix + label)
	}
	if values := f.document.Values(name); values != nil {
		return values
	}
	return f.document.Values(newFieldsPrefix + name)
}

// names lists the fields that the run has, each in its shortest spelling.
func (f fields) names() []string {
	names := slices.Collect(maps.Keys(periodLayouts))
	for _, name := range f.document.Names() {
		names = append(names, shortestName(name))
	}
	return names
}
