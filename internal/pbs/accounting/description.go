package accounting

import (
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

func (d *details) Description() job.Description {
	attrs, resources := d.separateResources()
	if gpus := d.torqueGPUs(); gpus > 0 {
		findOrAdd(&resources, "ngpus").Requested = valueOf(strconv.FormatFloat(gpus, 'f', -1, 64))
	}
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
	most := d.countResources()
	resources := make(job.Resources, 0, most)
	others := make(job.Attrs, 0, len(*d)-most)
	// Keys are unique, so the requests that come before any use need no search.
	hasUsed := false
	for _, attr := range d.attrs() {
		requested, isRequested := strings.CutPrefix(attr.Key, Requested)
		used, isUsed := strings.CutPrefix(attr.Key, Used)
		switch {
		case isRequested && !hasUsed:
			resources = append(resources, job.Resource{Name: requested, Requested: valueOf(attr.Value)})
		case isRequested:
			findOrAdd(&resources, requested).Requested = valueOf(attr.Value)
		case isUsed:
			findOrAdd(&resources, used).Used = valueOf(attr.Value)
			hasUsed = true
		case !strings.HasPrefix(attr.Key, assigned): // those count in the phases
			others = append(others, attr)
		}
	}
	return others, resources
}

// countResources counts one twice if it was both requested and used.
func (d *details) countResources() (count int) {
	for _, attr := range d.attrs() {
		if strings.HasPrefix(attr.Key, Requested) || strings.HasPrefix(attr.Key, Used) {
			count++
		}
	}
	return count
}

func findOrAdd(resources *job.Resources, name string) *job.Resource {
	for i := range *resources {
		if (*resources)[i].Name == name {
			return &(*resources)[i]
		}
	}
	*resources = append(*resources, job.Resource{Name: name})
	return &(*resources)[len(*resources)-1]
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
