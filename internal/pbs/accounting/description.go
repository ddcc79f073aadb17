package accounting

import (
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

func (d *details) Description() job.Description {
	attrs, resources := d.separateResources()
	return job.Description{
		Queue:     attrs.Get("queue"),
		Queued:    queuedAt(attrs),
		Attrs:     attrs,
		Resources: resources,
		PerChunk:  perChunk(resources.Get("select").Latest().Text),
		Cloud:     d.cloud(resources),
	}
}

func (d *details) separateResources() (job.Attrs, job.Resources) {
	others := make(job.Attrs, 0, 20)
	resources := make(job.Resources, 0, max(len(*d)-12, 0)) // about that many are the server's own
	resource := func(name string) *job.Resource {
		i := slices.IndexFunc(resources, func(r job.Resource) bool { return r.Name == name })
		if i < 0 {
			i = len(resources)
			resources = append(resources, job.Resource{Name: name})
		}
		return &resources[i]
	}
	for _, attr := range d.attrs() {
		if name, ok := strings.CutPrefix(attr.Key, Requested); ok {
			resource(name).Requested = valueOf(attr.Value)
		} else if name, ok := strings.CutPrefix(attr.Key, Used); ok {
			resource(name).Used = valueOf(attr.Value)
		} else if !strings.HasPrefix(attr.Key, assigned) { // those of an S record repeat the request
			others = append(others, attr)
		}
	}
	return others, resources
}

func queuedAt(attrs job.Attrs) int64 {
	for _, key := range [...]string{"qtime", "etime", "ctime"} {
		if seconds := attrs.Int(key); job.IsTime(seconds) {
			return seconds
		}
	}
	return 0
}

func perChunk(selection string) (found job.Attrs) {
	for _, name := range [...]string{"mpiprocs", "ppn"} {
		if !strings.Contains(selection, name) { // spares most runs the parsing
			continue
		}
		for _, chunk := range ParseSelect(selection) {
			if value, ok := chunk.Resources.Lookup(name); ok {
				found = append(found, job.Attr{Key: name, Value: value})
				break
			}
		}
	}
	return found
}
