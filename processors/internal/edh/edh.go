// Package edh reads the documents of EDH, the script that qstream replaces, so that their runs can be adopted.
package edh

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
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

const pricePrefix = "estimated_price_"

// Where EDH's document has these, the used value has replaced the requested one.
var usedResources = []string{"cpupercent", "cput", "mem", "vmem", "walltime"}

// Read turns EDH's document back into the run that it was made from.
// The bill keeps EDH's prices, since somebody may have paid them.
func Read(source job.Source, data []byte) (*job.Run, job.Bill, error) {
	fields, err := decode(data)
	if err != nil {
		return nil, job.Bill{}, err
	}
	end := accounting.EndOf(fields.Get("job_id"), recordOf(fields))
	if end.JobID == "" || end.End == 0 {
		return nil, job.Bill{}, errors.New("it has no job_id or no end")
	}
	run := &job.Run{
		ID:          job.RunID(source, end.JobID, end.Attempt),
		JobID:       end.JobID,
		Outcome:     job.Failed,
		Start:       end.Start,
		End:         end.End,
		Hosts:       end.Details.Hosts(),
		Description: end.Details.Description(),
	}
	run.Phases = []job.Phase{{Span: run.Span(), Allocation: end.Details.Allocation()}}
	if end.Succeeded {
		run.Outcome = job.Completed
	}
	return run, billOf(run, fields), nil
}

// decode gives each field that has a value as text, in the order of their names.
func decode(data []byte) (fields job.Attrs, err error) {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != nil {
			fields = append(fields, job.Attr{Key: name, Value: fmt.Sprint(values[name])})
		}
	}
	return fields, nil
}

// recordOf gives fields the keys that they had in the log, and leaves out what EDH calculated.
func recordOf(fields job.Attrs) (attrs job.Attrs) {
	for _, attr := range fields {
		field, isOurs := document.Lookup(attr.Key)
		switch {
		case isOurs && field.Origin == document.Derived:
			continue
		case isOurs && field.Origin == document.Logged: // it has its key already
		case slices.Contains(usedResources, attr.Key):
			attr.Key = accounting.Used + attr.Key
		default:
			attr.Key = accounting.Requested + attr.Key
		}
		attrs = append(attrs, attr)
	}
	return attrs
}

func billOf(run *job.Run, fields job.Attrs) (bill job.Bill) {
	for _, attr := range fields {
		if _, isOurs := document.Lookup(attr.Key); !isOurs || !strings.HasPrefix(attr.Key, pricePrefix) {
			continue
		}
		if usd, err := strconv.ParseFloat(attr.Value, 64); err == nil && usd >= 0 && usd < job.LargestCost {
			bill.Adopted = append(bill.Adopted, job.Amount{Name: attr.Key, Value: usd})
		}
	}
	cost, isPriced := bill.Adopted.Get(pricePrefix + "ondemand")
	if !isPriced {
		bill.Unpriced = errors.New("EDH's document has no price, and the run is not in the log")
		return bill
	}
	if err := run.CheckTimes(); err != nil {
		bill.Unpriced = err
		return bill
	}
	bill.Source = job.FromEDH
	bill.Charges = []job.Charge{{Item: job.PricedByEDH, Amount: cost}}
	return bill
}
