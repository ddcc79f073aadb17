package document

import (
	"cmp"

	"github.com/qstream-hpc/qstream/internal/job"
)

// additions writes the fields that version 1 lacked. They have an object of their own,
// since any other name may be that of some site's resource.
func (w *writer) additions(run *job.Run, bill *job.Bill) {
	w.beginObject("qstream")
	if wait, known := run.OwnWait(); known {
		w.integer("queued_seconds", wait)
	}
	if run.Revision > 0 {
		w.integer("revision", int64(run.Revision))
	}
	if run.HasCoreHours() {
		w.use(run)
	}
	if bill.Unpriced == nil {
		w.text("currency", bill.Currency)
		w.charges(bill.Charges)
	}
	if len(bill.Labels) > 0 {
		w.beginObject("labels")
		for _, label := range bill.Labels {
			w.text(label.Key, label.Value)
		}
		w.endObject()
	}
	w.endObject()
}

func (w *writer) use(run *job.Run) {
	w.float("gpu_hours", run.GPUHours(job.Always))
	if fraction, known := run.CPUEfficiency(); known {
		w.float("cpu_efficiency", fraction)
	}
	if fraction, known := run.MemoryEfficiency(); known {
		w.float("memory_efficiency", fraction)
	}
}

func (w *writer) charges(charges job.Charges) {
	w.key("charges")
	w.json = append(w.json, '[')
	for i, charge := range charges {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		w.json = append(w.json, '{')
		w.text("item", string(charge.Item))
		w.float("quantity", charge.Quantity)
		w.float("rate", charge.Rate)
		w.float("amount", charge.Amount)
		w.endObject()
	}
	w.json = append(w.json, ']')
}

// Currency is that of the cost. Documents that name none are in USD.
func (f Fields) Currency() string {
	additions, _ := Decode(f["qstream"]) // a document of version 1 has none
	return cmp.Or(additions.Text("currency"), job.USD)
}

// Label is empty for a run that has none of a name.
func (f Fields) Label(name string) string {
	value := cmp.Or(f.Values(LabelPrefix + name)...)
	if value == job.NoLabel {
		return ""
	}
	return value
}

// Revision is 0 for a run's first document, and higher for each that corrects it.
func (f Fields) Revision() int {
	additions, _ := Decode(f["qstream"]) // a document without them is a first one
	revision, _ := additions.Number("revision")
	return int(revision)
}
