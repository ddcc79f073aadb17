package usage

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
)

// Settings say which of a job's numbers are amounts that it holds. The log does not tell.
type Settings struct {
	// Resources limits usage to these names. Empty means all but those in NotResources and those known to be none.
	Resources    []string
	NotResources []string
	// ReleasedOnSuspend repeats the server's restrict_res_to_release_on_suspend, for use without snapshots.
	ReleasedOnSuspend []string
	// Exclusive says whether a job that has whole nodes holds all of them.
	Exclusive job.Exclusive
	// Owned has the classes of nodes that have owners. It is nil if none has.
	Owned *nodeclass.Set
}

var neverResources = []string{
	// PBS's limits and shapes
	"walltime", "soft_walltime", "min_walltime", "max_walltime", "cput", "pcput", "pmem", "pvmem", "file", "nice",
	"nodect", "nodes", "neednodes", "select", "mpiprocs", "ompthreads",
	// EDH's settings for each node
	"root_size", "scratch_size", "scratch_iops", "fsx_lustre_size", "spot_price", "spot_allocation_count",
}

// measure is the settings, in a form that is quick to ask.
type measure struct {
	Settings
	ignored map[string]bool
}

func newMeasure(settings Settings) measure {
	m := measure{Settings: settings, ignored: map[string]bool{}}
	for _, name := range slices.Concat(settings.NotResources, neverResources) {
		m.ignored[name] = true
	}
	return m
}

func (m measure) counts(name string) bool {
	if len(m.Resources) > 0 {
		return slices.Contains(m.Resources, name)
	}
	return !m.ignored[name]
}
