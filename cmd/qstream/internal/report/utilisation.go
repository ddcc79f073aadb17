package report

import (
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// utilisation is a row's core-hours over those that its clusters, or their class of nodes, had to give in its time.
func (r *Report) utilisation(row *Row) (fraction float64, known bool) {
	classes := r.chosen(row, "node_classes")
	if len(classes) > 1 {
		return 0, false // classes can share nodes
	}
	classes = append(classes, "")
	clusters := r.chosen(row, "cluster")

	available := 0.0
	counted := map[string]bool{}
	for _, source := range r.Short.Logged.Sources() {
		if counted[source.Cluster] || len(clusters) > 0 && !slices.Contains(clusters, source.Cluster) {
			continue
		}
		counted[source.Cluster] = true
		cpus := r.Capacity(source.Cluster, classes[0])
		if cpus == 0 && classes[0] == "" {
			return 0, false
		}
		available += cpus * r.timeOf(row, source).Hours()
	}
	return row.CoreHours() / available, available > 0
}

// chosen is the row's value of a field, or else those that filters let through. It is nil for any.
func (r *Report) chosen(row *Row, field string) (values []string) {
	if i := r.place(field); i >= 0 && !row.isLabelled {
		return []string{row.Values[i]}
	}
	for _, filter := range r.Where {
		if filter.isOn(field) && !filter.Not {
			values = append(values, filter.Value)
		}
	}
	return values
}

// timeOf is the row's day or month, or the period. Where that has no bound, the days of the source's logs are taken.
func (r *Report) timeOf(row *Row, source job.Source) job.Span {
	span := r.Span()
	logged := r.Short.Logged.Span(source)
	if r.From.IsZero() {
		span.From = DayOf(r.noonOf(logged.First.String(), time.DateOnly)).From
	}
	if r.To.IsZero() {
		span.To = DayOf(r.noonOf(logged.Last.String(), time.DateOnly)).To
	}
	if now := r.now.Unix(); span.Has(now) {
		span.To = now
	}
	if months := r.chosen(row, "end_month"); len(months) == 1 {
		span = span.Overlap(MonthOf(r.noonOf(months[0], periodLayouts["end_month"])))
	}
	if days := r.chosen(row, "end_day"); len(days) == 1 {
		span = span.Overlap(DayOf(r.noonOf(days[0], periodLayouts["end_day"])))
	}
	return span
}

func (r *Report) noonOf(date, layout string) time.Time {
	noon, _ := time.ParseInLocation(layout+" 15", date+" 12", r.Zone) // what is no date has no runs either
	return noon
}

// utilisationRemarks say why the column is empty, or what it is worth.
func (r *Report) utilisationRemarks() (remarks []string) {
	if !slices.ContainsFunc(r.Show, func(column Column) bool { return column.Name == Utilisation }) {
		return nil
	}
	lacksCapacity := func(row *Row) bool {
		_, known := r.utilisation(row)
		return !known
	}
	if slices.ContainsFunc(r.Rows(), lacksCapacity) {
		remarks = append(remarks, "Utilisation is left empty where the number of CPUs is not known. "+
			"Give it under nodes.capacity, or make the report where PBS's commands work.")
	}
	if !r.Split {
		remarks = append(remarks, "Without --split a run counts whole where it ends, so utilisation can pass 100%.")
	}
	return remarks
}
