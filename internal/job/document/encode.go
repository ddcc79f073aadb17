// Package document is the job document as JSON: [Encode] writes one, and [Decode] reads one.
// No other package of the command does either.
package document

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/schemas"
)

// Encode returns the document of a run. The same run and bill always give the same bytes.
func Encode(envelope schemas.Envelope, run *job.Run, bill *job.Bill, classes *nodeclass.Set) []byte {
	w := newWriter()
	w.identity(envelope, run)
	w.attributes(run)
	w.times(run)
	w.amounts(run.Resources)
	w.nodes(run, classes)
	w.bill(bill)
	w.additions(run, bill)
	return w.finish()
}

func (w *writer) identity(envelope schemas.Envelope, run *job.Run) {
	id := job.ShortID(run.JobID)
	w.integer("schema_version", int64(envelope.SchemaVersion))
	w.text("cluster", envelope.Cluster)
	w.text("scheduler", envelope.Scheduler)
	w.text("stream", envelope.Stream)
	w.integer("seq", envelope.Seq)
	w.text("run_id", run.ID)
	w.text("job_id", id)
	w.text("soca_cluster_id", envelope.Cluster)
	w.text("outcome", string(run.Outcome))

	uuid := appendISO([]byte(id+"_"+envelope.Cluster+"_"), run.End)
	w.text("job_uuid", base64.StdEncoding.EncodeToString(uuid))
}

func (w *writer) times(run *job.Run) {
	for _, name := range [...]string{"ctime", "etime", "qtime"} {
		if seconds, err := strconv.ParseInt(run.Attrs.Get(name), 10, 64); err == nil {
			w.iso(name+"_iso", seconds)
		}
	}
	w.integer("start", run.Start)
	w.integer("end", run.End)
	w.iso("start_iso", run.Start)
	w.iso("end_iso", run.End)
	if wait, known := run.Wait(); known {
		w.integer("wait_seconds", wait)
	}
	w.integer("suspend_count", int64(len(run.Suspensions)))
	w.integer("suspended_seconds", run.SuspendedIn(run.Span()))
	if run.CheckTimes() != nil {
		return
	}
	seconds := run.Span().Seconds()
	w.integer("simulation_time_seconds", seconds)
	w.float("simulation_time_minutes", float64(seconds)/60)
	w.float("simulation_time_hours", run.Span().Hours())
	w.float("simulation_time_days", run.Span().Hours()/24)
	if run.HasCoreHours() {
		w.float("core_hours", run.CoreHours(job.Always))
	}
}

// amounts writes the resources that are quantities, as numbers.
func (w *writer) amounts(resources job.Resources) {
	w.amountsOf("requested", resources, func(r *job.Resource) job.Value { return r.Requested })
	w.amountsOf("used", resources, func(r *job.Resource) job.Value { return r.Used })
	w.kilobytes("mem_kb", resources.Get("mem").Used)
	w.kilobytes("vmem_kb", resources.Get("vmem").Used)
}

func (w *writer) amountsOf(name string, resources job.Resources, side func(*job.Resource) job.Value) {
	w.beginObject(name)
	for i := range resources {
		if value := side(&resources[i]); value.IsAmount() {
			w.number(keyFor(resources[i].Name), value.Amount)
		}
	}
	w.endObject()
}

func (w *writer) kilobytes(name string, size job.Value) {
	isSize := size.Kind == job.Bytes || size.Kind == job.Count
	if isSize && size.Amount >= 0 && size.Amount < 1<<62 {
		w.integer(name, int64(size.Amount/1024))
	}
}

func (w *writer) nodes(run *job.Run, classes *nodeclass.Set) {
	hosts := hostNames(run)
	w.list("exec_nodes", hosts)
	w.list("node_classes", classesOf(run, hosts, classes))
}

// hostNames leaves to exec_host what is not a name. Escaped a second time, it could outgrow a Kafka message.
func hostNames(run *job.Run) []string {
	isNoName := func(host string) bool { return strings.ContainsFunc(host, needsEscape) }
	return slices.DeleteFunc(slices.Clone(run.Hosts), isNoName)
}

// classesOf takes the run's hostNames. It is never nil, since the document always has the list.
func classesOf(run *job.Run, hosts []string, classes *nodeclass.Set) []string {
	found := []string{}
	for _, host := range hosts {
		found = append(found, classes.Of(host)...)
	}
	for _, phase := range run.Phases {
		for _, host := range phase.Hosts {
			for _, vnode := range host.Vnodes {
				found = append(found, classes.Of(vnode)...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func needsEscape(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\<>&`, c) }
