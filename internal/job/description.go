package job

// Description is what a record says of a run, apart from its times and what it held.
type Description struct {
	Queue string
	// Queued is when the job entered that queue, or 0.
	Queued int64
	// Attrs are all but the resources, as logged. The job document passes them on.
	Attrs     Attrs
	Resources Resources
	// PerChunk has the job's mpiprocs and ppn, from the first chunk of its select that names each.
	PerChunk Attrs
	Cloud    Cloud
}

// Resource joins what a job requested and what it used under one name.
type Resource struct {
	Name            string
	Requested, Used Value
}

// Value is a resource's value. The zero Value stands for one that the record lacks.
type Value struct {
	Kind ValueKind
	Text string
	// Amount is in units, bytes or seconds, as Kind says.
	Amount float64
}

// ValueKind is what a value turned out to be.
type ValueKind int

// The kinds of value. A bare number is a Count, even where Torque means seconds or bytes.
const (
	Absent ValueKind = iota
	Text
	Count
	Bytes
	Seconds
)

// IsAmount reports whether the value has an Amount.
func (v Value) IsAmount() bool { return v.Kind == Count || v.Kind == Bytes || v.Kind == Seconds }

// Latest is the used value, or else the requested one.
func (r Resource) Latest() Value {
	if r.Used.Kind != Absent {
		return r.Used
	}
	return r.Requested
}

// Resources are in the order in which the record first names them.
type Resources []Resource

// Get returns the resource of a name. If there is none, both its values are Absent.
func (r Resources) Get(name string) Resource {
	for i := range r {
		if r[i].Name == name {
			return r[i]
		}
	}
	return Resource{}
}

// Cloud is what a job had EDH start for it. Disks are for each instance, and Lustre for all together.
type Cloud struct {
	// InstanceType is empty for a job on the site's own hardware.
	InstanceType string
	// Instances is 0 if the log does not tell.
	Instances float64
	Spot      bool

	RootGB, ScratchGB, ScratchIOPS float64
	// CreatesLustre is false for a job that mounts an existing file system. A LustreGB of 0 is the default size.
	CreatesLustre bool
	LustreGB      float64

	// Unreadable names a size that is not an amount.
	Unreadable error
}
