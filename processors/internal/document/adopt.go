package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	fields "github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	sourceEDH   = "edh"
	pricePrefix = "estimated_price_"
)

// Where EDH's document has these, the used value has replaced the requested one.
var usedByEDH = []string{"cpupercent", "cput", "mem", "vmem", "walltime"}

// Adopt makes a job document of one from EDH's index. It keeps EDH's prices, which may have been billed.
func (b *Builder) Adopt(envelope schemas.Envelope, edh []byte) (wire.Document, error) {
	run, prices, err := ReadEDH(job.Source{Cluster: envelope.Cluster, Scheduler: envelope.Scheduler}, edh)
	if err != nil {
		return wire.Document{}, err
	}
	document := b.build(envelope, run, func(d *draft) bool {
		for _, name := range slices.Sorted(maps.Keys(prices)) {
			d.float(name, prices[name])
		}
		cost, priced := prices[pricePrefix+"ondemand"]
		unpriced := run.checkTimes()
		if !priced {
			unpriced = errors.New("EDH's document has no price, and the run is not in the log")
		}
		if unpriced != nil {
			d.text("unpriced_reason", unpriced.Error())
			return false
		}
		d.float("cost", cost)
		d.text("price_source", sourceEDH)
		return true
	})
	document.Adopted = true
	return document, nil
}

// ReadEDH turns EDH's document back into the run that it was made from, and its prices.
func ReadEDH(source job.Source, edh []byte) (run *Run, prices map[string]float64, err error) {
	var all map[string]any
	decoder := json.NewDecoder(bytes.NewReader(edh))
	decoder.UseNumber()
	if err := decoder.Decode(&all); err != nil {
		return nil, nil, err
	}
	run, prices = &Run{Outcome: Failed}, map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] == nil {
			continue
		}
		value := fmt.Sprint(all[name])
		add := func(key string) { run.Attrs = append(run.Attrs, accounting.Attr{Key: key, Value: value}) }
		switch field, ours := fields.Lookup(name); {
		case name == "job_id":
			run.JobID = value
		case ours && strings.HasPrefix(name, pricePrefix):
			if usd, err := strconv.ParseFloat(value, 64); err == nil && usd >= 0 && usd < 1e12 {
				prices[name] = usd
			}
		case ours && field.Origin == fields.Derived:
		case ours && field.Origin == fields.Logged:
			add(name)
		case slices.Contains(usedByEDH, name):
			add(accounting.Used + name)
		default:
			add(accounting.Requested + name)
		}
	}
	run.Start, run.End = run.Attrs.Int("start"), run.Attrs.Int("end")
	if run.JobID == "" || run.End == 0 {
		return nil, nil, errors.New("it has no job_id or no end")
	}
	if run.Attrs.Get("Exit_status") == "0" {
		run.Outcome = Completed
	}
	run.ID = RunID(source, run.JobID, run.Attrs.Get("ctime"), run.Attrs.Get("start"), run.Attrs.Get("run_count"))
	return run, prices, nil
}
