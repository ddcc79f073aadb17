package tariff

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Label gives each run a value, such as a department, by one of its fields, such as the user.
type Label struct {
	LabelSheet
	// byKey has the entries of each user, or whatever the field is, newest first.
	// Its keys are in lower case, since spreadsheets capitalise names unasked.
	byKey map[string][]Entry
}

// Entry is a row of a label's sheet. One without a value ends those before it.
type Entry struct {
	Key, Value string
	From       Date
}

// NewLabel returns a label that never changes.
func NewLabel(source LabelSheet, entries []Entry) *Label {
	label := &Label{LabelSheet: source, byKey: map[string][]Entry{}}
	for _, entry := range entries {
		key := strings.ToLower(entry.Key)
		label.byKey[key] = append(label.byKey[key], entry)
	}
	for _, ofKey := range label.byKey {
		slices.SortFunc(ofKey, func(a, b Entry) int { return b.From.Compare(a.From) })
	}
	return label
}

// Of returns the value that held when a run started, or job.NoLabel.
func (l *Label) Of(run *job.Run) string { return l.At(run.Attrs.Get(l.Field), startOf(run)) }

// At returns the value that a user, or whatever the field is, has at some time on a server's clock.
func (l *Label) At(key string, when time.Time) string {
	for _, entry := range l.byKey[strings.ToLower(key)] {
		if entry.From.hasCome(when) {
			return cmp.Or(entry.Value, job.NoLabel)
		}
	}
	return job.NoLabel
}

// Keys is the number of users, or whatever the field is, that the sheet lists.
func (l *Label) Keys() int { return len(l.byKey) }

// Values are all that the sheet gives, with repeats.
func (l *Label) Values() (values []string) {
	for _, entries := range l.byKey {
		for _, entry := range entries {
			values = append(values, cmp.Or(entry.Value, job.NoLabel))
		}
	}
	return values
}

// LabelsOf returns all of a run's labels.
func (t *Tariff) LabelsOf(run *job.Run) (labels job.Attrs) {
	for _, label := range t.Labels {
		labels = append(labels, job.Attr{Key: label.Name, Value: label.Of(run)})
	}
	return labels
}
