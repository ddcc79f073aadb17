package report

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job/document"
)

// none stands for the value of a field that a run lacks.
const none = "(none)"

// newFieldsPrefix is that of the fields under the document's qstream object. It may be left out.
const newFieldsPrefix = "qstream."

// periodLayouts has the fields that a report derives from a run's end.
var periodLayouts = map[string]string{"end_day": time.DateOnly, "end_month": "2006-01"}

// fields are what --by and --where can ask of a run.
type fields struct {
	document document.Fields
	end      time.Time
}

func fieldsOf(run document.Fields, zone *time.Location) fields {
	endSeconds, _ := run.Number("end") // without one, the run falls before any period
	return fields{document: run, end: time.Unix(int64(endSeconds), 0).In(zone)}
}

// plainName drops the suffix with which dashboards spell a field.
func plainName(field string) string { return strings.TrimSuffix(field, ".keyword") }

// shortestName is the same for all spellings of a field.
func shortestName(field string) string { return strings.TrimPrefix(plainName(field), newFieldsPrefix) }

// values spells a period, a field of the document, or failing that one under qstream.
func (f fields) values(field string) []string {
	if layout, isPeriod := periodLayouts[field]; isPeriod {
		return []string{f.end.Format(layout)}
	}
	name := plainName(field)
	if values := f.document.Values(name); values != nil {
		return values
	}
	return f.document.Values(newFieldsPrefix + name)
}

// names lists the fields that the run has, each in its shortest spelling.
func (f fields) names() []string {
	names := slices.Collect(maps.Keys(periodLayouts))
	for name, value := range f.document {
		if value[0] != '{' {
			names = append(names, name)
			continue
		}
		members, _ := document.Decode(value) // it was decoded once, as part of the document
		for member := range members {
			names = append(names, shortestName(name+"."+member))
		}
	}
	return names
}
