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

// Read turns EDH's document back into the run that it was made from, and EDH's prices by their fields' names.
func Read(source job.Source, data []byte) (*job.Run, job.Amounts, error) {
	fields, err := decode(data)
	if err != nil {
		return nil, nil, err
	}
	end := accounting.EndOf(fields.Get("job_id"), recordOf(fields))
	if end.JobID == "" || end.End == 0 {
		return nil, nil, errors.New("it has no job_id or no end")
	}
	run := &job.Run{
		Source:      source,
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
	return run, estimatesOf(fields), nil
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

func estimatesOf(fields job.Attrs) (estimates job.Amounts) {
	for _, attr := range fields {
		if _, isOurs := document.Lookup(attr.Key); !isOurs || !strings.HasPrefix(attr.Key, pricePrefix) {
			continue
		}
		if usd, err := strconv.ParseFloat(attr.Value, 64); err == nil && usd >= 0 && usd < job.LargestCost {
			estimates = append(estimates, job.Amount{Name: attr.Key, Value: usd})
		}
	}
	return estimates
}
