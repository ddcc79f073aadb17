package lookup

import (
	"fmt"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
)

const timeLayout = "2006-01-02 15:04:05 -07:00"

// text gathers lines for a terminal. Any argument may be a user's.
type text struct{ strings.Builder }

func (t *text) line(indent int, format string, args ...any) {
	t.WriteString(strings.Repeat("  ", indent) + table.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// fact is left out if it has no value.
func (t *text) fact(name, value string) {
	if value != "" {
		t.line(1, "%-10s %s", name, value)
	}
}

// Text is the answer for people.
func (j *Job) Text() string {
	var t text
	t.line(0, "Job %s of cluster %s is %s.", j.ID, j.Cluster, j.State)
	t.line(0, "%s", j.Summary)
	for _, note := range j.Notes {
		t.line(0, "! %s", note)
	}
	t.WriteString("\n")
	t.fact("name", j.Name)
	t.fact("user", j.User)
	t.fact("project", j.Project)
	t.fact("queue", j.Queue)
	t.fact("submitted", spell(j.Submitted))
	t.fact("cost", j.costInWords())
	if j.Waiting != nil {
		t.waiting(j.Waiting)
	}
	if j.Array != nil && j.Array.Runs > 0 {
		t.WriteString("\n")
		t.line(0, "The sum of %s, with the mean of memory:", plural(j.Array.Runs, "run"))
		t.bill(j.Array.Charges, j.Array.Use)
	}
	for i := range j.Runs {
		t.run(j, i)
	}
	t.others(j)
	return t.String()
}

func (j *Job) costInWords() string {
	switch {
	case j.Cost == nil:
		return "unpriced"
	case len(j.Runs) == 0 && (j.Array == nil || j.Array.Runs == 0):
		return ""
	}
	cost := fmt.Sprintf("%.2f %s", *j.Cost, j.Currency)
	if j.State != Finished {
		cost += " so far"
	}
	if j.Unpriced > 0 {
		cost += ", and " + plural(j.Unpriced, "unpriced run")
	}
	return cost
}

func spell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(timeLayout)
}

func (t *text) waiting(w *Waiting) {
	t.WriteString("\nWhy it waits:\n")
	if w.Requested != "" {
		t.line(1, "It asks for %s.", w.Requested)
	}
	for _, reason := range w.Reasons {
		t.line(1, "%s", reason)
	}
	if w.Comment != "" {
		t.line(1, "PBS said at %s: %s", spell(w.CommentedAt), w.Comment)
	}
	if !w.EstimatedStart.IsZero() {
		t.line(1, "PBS expects it to start at %s.", spell(w.EstimatedStart))
	}
}

func (t *text) run(j *Job, i int) {
	run := &j.Runs[i]
	t.WriteString("\n")
	if j.Array != nil {
		t.line(0, "Subjob %s: %s", run.JobID, run.Summary)
		return
	}
	t.line(0, "Run %d: %s", i+1, run.Summary)
	if run.Waited != nil {
		t.fact("waited", table.Duration(*run.Waited))
	}
	t.fact("started", spell(run.Start))
	t.fact("ended", spell(run.End))
	t.fact("on", strings.Join(run.Hosts, ", "))
	t.fact("unpriced", run.Unpriced)
	t.bill(run.Charges, run.Use)
	for _, remark := range run.Remarks {
		t.line(1, "%s", remark)
	}
}

func (t *text) bill(charges []Charge, uses []Use) {
	for _, use := range uses {
		if use.Used != nil || use.Requested != nil {
			t.fact(use.Resource, use.inWords())
		}
	}
	if len(charges) == 0 {
		return
	}
	lines := [][]string{{"  item", "quantity", "rate", "amount"}}
	for _, c := range charges {
		item := "  " + table.Printable(c.Item)
		quantity := fmt.Sprintf("%.4f", c.Quantity)
		lines = append(lines, []string{item, quantity, number(c.Rate), fmt.Sprintf("%.4f", c.Amount)})
	}
	t.WriteString(table.Align(lines, 1))
}

func (u Use) inWords() string {
	spell := func(amount float64) string { return table.Duration(int64(amount + 0.5)) }
	if u.Resource == memory {
		spell = bytesInWords
	}
	switch {
	case u.Used == nil:
		return "use not logged, of " + spell(*u.Requested)
	case u.Requested == nil || *u.Requested == 0:
		return spell(*u.Used) + " used"
	}
	return fmt.Sprintf("%s used of %s (%.0f%%)", spell(*u.Used), spell(*u.Requested), 100**u.Used / *u.Requested)
}

func bytesInWords(amount float64) string {
	if amount < 1<<30 {
		return fmt.Sprintf("%.1f MB", amount/(1<<20))
	}
	return fmt.Sprintf("%.2f GB", amount/(1<<30))
}

func (t *text) others(j *Job) {
	if len(j.Others) > 0 {
		t.WriteString("\nOther jobs have had this number. --cluster and --submitted choose among them:\n")
	}
	for _, other := range j.Others {
		t.line(1, "%s of cluster %s, by %s, submitted %s: %s", other.ID, other.Cluster, other.User,
			spell(other.Submitted), other.State)
	}
}
