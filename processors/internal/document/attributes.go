package document

import (
	"strconv"
	"strings"

	fields "github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// resource joins what a job requested and what it used under one name.
type resource struct {
	name, key       string
	requested, used string
	hasUsed         bool
}

func (r *resource) value() string {
	if r.hasUsed {
		return r.used
	}
	return r.requested
}

func (d *draft) collect(attrs accounting.Attrs) {
	for _, attr := range attrs {
		if name, ok := strings.CutPrefix(attr.Key, accounting.Requested); ok {
			d.resource(name).requested = attr.Value
		} else if name, ok := strings.CutPrefix(attr.Key, accounting.Used); ok {
			r := d.resource(name)
			r.used, r.hasUsed = attr.Value, true
		}
	}
}

func (d *draft) resource(name string) *resource {
	i, known := d.index[name]
	if !known {
		i, d.index[name] = len(d.resources), len(d.resources)
		d.resources = append(d.resources, resource{name: name, key: fields.Key(name)})
	}
	return &d.resources[i]
}

// value is the text of a resource, or "".
func (d *draft) value(name string) string {
	if i, ok := d.index[name]; ok {
		return d.resources[i].value()
	}
	return ""
}

// attributes writes all that the record says: the server's attributes, which have the first claim
// to a name, then the resources, then the attributes that do not fit the field of their name.
func (d *draft) attributes(attrs accounting.Attrs) {
	var misfits accounting.Attrs
	for _, attr := range attrs {
		if isResource(attr.Key) {
			continue
		}
		switch field, ours := fields.Lookup(attr.Key); {
		case !ours:
			d.siteField(attr.Key, attr.Value)
		case attr.Key == "start" || attr.Key == "end": // written from the run
			if _, err := strconv.ParseInt(attr.Value, 10, 64); err != nil {
				misfits = append(misfits, attr)
			}
		case field.Origin != fields.Logged || !d.ownField(field, attr.Value):
			misfits = append(misfits, attr)
		}
	}
	d.resourceFields()
	for _, attr := range misfits {
		d.siteField(attr.Key, attr.Value)
	}
}

// isResource includes the resource_assigned of an S record, which only repeats what was requested.
func isResource(key string) bool {
	return strings.HasPrefix(key, accounting.Requested) || strings.HasPrefix(key, accounting.Used) || strings.HasPrefix(key, "resource_assigned.")
}

func (d *draft) resourceFields() {
	for _, name := range [...]string{"mpiprocs", "ppn"} {
		if n, ok := firstInSelect(d.value("select"), name); ok {
			d.integer(name, n)
			d.taken[name] = true
		}
	}
	_, hasTypes := d.index["instance_types"]
	for i := range d.resources {
		name, value := d.resources[i].name, d.resources[i].value()
		if name == "instance_type" && !hasTypes {
			name = "instance_types"
		}
		field, ours := fields.Lookup(name)
		if ours && field.Origin == fields.Resource {
			// Beside the select's mpiprocs this is the job's total, which requested keeps.
			if _, err := strconv.ParseUint(value, 10, 63); err == nil && d.taken[name] || d.ownField(field, value) {
				continue
			}
		}
		d.siteField(name, value)
	}
}

func firstInSelect(text, name string) (int64, bool) {
	if !strings.Contains(text, name) {
		return 0, false
	}
	for _, chunk := range accounting.ParseSelect(text) {
		if value, ok := chunk.Resources.Lookup(name); ok {
			n, err := strconv.ParseInt(value, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// ownField writes one of our fields, unless it is written already or the value cannot have its type.
func (d *draft) ownField(field fields.Field, value string) (written bool) {
	if d.taken[field.Name] {
		return false
	}
	if field.Type == fields.String {
		d.text(field.Name, value)
	} else if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		d.integer(field.Name, n)
	} else {
		return false
	}
	d.taken[field.Name] = true
	return true
}

func (d *draft) siteField(name, value string) {
	name = fields.ForResource(name)
	for d.taken[name] {
		name = fields.Prefix + name
	}
	d.taken[name] = true
	d.text(name, value)
}

// amounts writes the resources that are quantities, as numbers.
func (d *draft) amounts() {
	d.numbers("requested", func(r *resource) string { return r.requested })
	d.numbers("used", func(r *resource) string { return r.used })
	for _, name := range [...][2]string{{"mem", "mem_kb"}, {"vmem", "vmem_kb"}} {
		if i, ok := d.index[name[0]]; ok {
			if size, unit, ok := accounting.Quantity(d.resources[i].used); ok && unit != accounting.Seconds && size >= 0 && size < 1<<62 {
				d.integer(name[1], int64(size/1024))
			}
		}
	}
}

func (d *draft) numbers(name string, text func(*resource) string) {
	d.key(name)
	d.json = append(d.json, '{')
	for i := range d.resources {
		if text := text(&d.resources[i]); text != "" && text[0] <= '9' {
			if value, _, ok := accounting.Quantity(text); ok {
				d.number(d.resources[i].key, value)
			}
		}
	}
	d.json = append(d.json, '}')
}
