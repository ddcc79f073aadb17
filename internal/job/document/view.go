package document

import (
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/schemas"
)

// LabelPrefix goes before a label's name to give its field.
const LabelPrefix = "qstream.labels."

// View answers for a run's document without writing it, which would take longer than all else in a report.
// It knows the fields that reports commonly ask for, and writes the document for any other.
type View struct {
	Envelope schemas.Envelope
	Run      *job.Run
	Bill     *job.Bill
	Classes  *nodeclass.Set

	written Fields
}

// Values is as [Fields.Values].
func (v *View) Values(name string) []string {
	switch name {
	case "cluster":
		return []string{v.Envelope.Cluster}
	case "scheduler":
		return []string{v.Envelope.Scheduler}
	case "job_id":
		return []string{job.ShortID(v.Run.JobID)}
	case "outcome":
		return []string{string(v.Run.Outcome)}
	case "node_classes":
		return classesOf(v.Run, hostNames(v.Run), v.Classes)
	}
	if label, isLabel := strings.CutPrefix(name, LabelPrefix); isLabel {
		return listOf(v.Bill.Labels.Lookup(label))
	}
	if addition, isAddition := strings.CutPrefix(name, "qstream."); isAddition && !IsAddition(addition) {
		return nil
	}
	field, isOurs := Lookup(name)
	switch {
	case isOurs && field.Origin == Logged && field.Type == String:
		return listOf(v.Run.Attrs.Lookup(name))
	case !isOurs && keepsItsName(name):
		return v.siteField(name)
	}
	return v.fields().Values(name)
}

// Names is as [Fields.Names].
func (v *View) Names() []string { return v.fields().Names() }

func (v *View) fields() Fields {
	if v.written == nil {
		v.written, _ = Decode(Encode(v.Envelope, v.Run, v.Bill, v.Classes)) // what Encode writes is JSON
	}
	return v.written
}

// keepsItsName reports whether a field can only be the attribute or resource that is called the same.
func keepsItsName(name string) bool {
	return forResource(name) == name && !strings.HasPrefix(name, resourcePrefix) && name != "instance_type"
}

func (v *View) siteField(name string) []string {
	if value, found := v.Run.Attrs.Lookup(name); found {
		return []string{value}
	}
	resource := v.Run.Resources.Get(name)
	return listOf(resource.Latest().Text, resource.Name != "")
}

func listOf(value string, isPresent bool) []string {
	if !isPresent {
		return nil
	}
	return []string{value}
}

var additionNames = []string{
	"queued_seconds", "revision", "gpu_hours", "cpu_efficiency", "memory_efficiency", "currency", "charges", "labels",
}

// IsAddition reports whether a name is, or reaches into, one of the fields under qstream.
func IsAddition(name string) bool {
	outer, _, _ := strings.Cut(name, ".")
	return slices.Contains(additionNames, outer)
}
