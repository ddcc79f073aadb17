package document

import (
	"strconv"

	"github.com/qstream-hpc/qstream/internal/job"
)

// attributes writes all that the record says. Whoever comes first gets a field's name: the server's
// attributes, then the resources, then the misfits, which have the name of a field but not its meaning or type.
func (w *writer) attributes(run *job.Run) {
	var misfits job.Attrs
	for _, attr := range run.Attrs {
		if !w.attribute(attr) {
			misfits = append(misfits, attr)
		}
	}
	w.resources(run)
	for _, attr := range misfits {
		w.siteField(attr.Key, attr.Value)
	}
}

func (w *writer) attribute(attr job.Attr) (fits bool) {
	field, isOurs := Lookup(attr.Key)
	switch {
	case !isOurs:
		w.siteField(attr.Key, attr.Value)
		return true
	case attr.Key == "start" || attr.Key == "end": // written with the run's other times
		_, err := strconv.ParseInt(attr.Value, 10, 64)
		return err == nil
	}
	return field.Origin == Logged && w.ownField(field, attr.Value)
}

func (w *writer) resources(run *job.Run) {
	for _, attr := range run.PerChunk {
		field, _ := Lookup(attr.Key)
		w.ownField(field, attr.Value)
	}
	hasTypes := run.Resources.Get("instance_types").Name != ""
	for _, resource := range run.Resources {
		name := resource.Name
		if name == "instance_type" && !hasTypes {
			name = "instance_types"
		}
		w.resource(name, resource.Latest().Text)
	}
}

func (w *writer) resource(name, value string) {
	if field, isOurs := Lookup(name); isOurs && field.Origin == Resource {
		if w.ownField(field, value) {
			return
		}
		// Beside the mpiprocs of one chunk this is the job's total, which is kept under requested.
		if _, err := strconv.ParseUint(value, 10, 63); err == nil && w.taken[name] {
			return
		}
	}
	w.siteField(name, value)
}

// ownField writes one of our fields, unless it is written already or the value cannot have its type.
func (w *writer) ownField(field Field, value string) (written bool) {
	if w.taken[field.Name] {
		return false
	}
	if field.Type == String {
		w.text(field.Name, value)
	} else if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		w.integer(field.Name, n)
	} else {
		return false
	}
	w.taken[field.Name] = true
	return true
}

func (w *writer) siteField(name, value string) {
	name = forResource(name)
	for w.taken[name] {
		name = resourcePrefix + name
	}
	w.taken[name] = true
	w.text(name, value)
}
