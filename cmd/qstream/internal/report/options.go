package report

import (
	"slices"
	"time"
)

// Options say which runs count, and how they are grouped.
type Options struct {
	By    []string
	Where []Filter
	// A run counts if From <= its end < To. A zero time is no bound.
	From, To time.Time
	// Split counts the part of each run that lies in the period, or in a day or month of it, and runs that still go on.
	Split bool
	// Show are the columns beyond the usual ones.
	Show []Column
	// Zone is that of end_day and end_month. Nil is UTC.
	Zone *time.Location
	// Currency is USD if it is empty.
	Currency string
	// Labels are the names of the site's.
	Labels []string
	// Capacity gives the CPUs of a cluster's class, or with "" of all of it. It is 0 if that is not known.
	Capacity func(cluster, class string) float64
	// Each, unless it is nil, gets every part that counts, one at a time and in no order.
	// The part's strings are valid only during the call.
	Each func(*Row, *Part)
}

// mentions reports whether By or Where has a field, in any spelling.
func (o *Options) mentions(field string) bool {
	return o.place(field) >= 0 || slices.ContainsFunc(o.Where, func(f Filter) bool { return f.isOn(field) })
}

// place is that of a field in By, or -1.
func (o *Options) place(field string) int {
	return slices.IndexFunc(o.By, func(name string) bool { return shortestName(name) == field })
}
