package document

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

// Builder makes job documents from a site's configuration and price book.
type Builder struct {
	costs   tariff.Costs
	rates   rates
	classes *nodeclass.Set

	bookPath string
	// book is nil without a price book. loaded is the file as it was just before the first reading.
	book   atomic.Pointer[tariff.Book]
	loaded fileState

	drafts sync.Pool
}

// NewBuilder reads the price book, if the configuration names one.
func NewBuilder(cfg *config.Config) (*Builder, error) {
	classes, err := nodeclass.New(cfg.Nodes)
	if err != nil {
		return nil, err
	}
	b := &Builder{costs: cfg.Costs, rates: newRates(cfg.Costs.Rates), classes: classes, bookPath: string(cfg.Prices)}
	b.drafts.New = func() any { return newDraft() }
	if b.bookPath != "" {
		b.loaded = stateOf(b.bookPath)
		if err := b.loadBook(); err != nil {
			return nil, config.Invalid("%w", err)
		}
	}
	return b, nil
}

// Build returns the document of a run. The same run and prices always give the same bytes.
// It is safe for concurrent use.
func (b *Builder) Build(envelope schemas.Envelope, run *Run) wire.Document {
	return b.build(envelope, run, func(d *draft) bool {
		bill := b.bill(run, d)
		d.bill(&bill)
		return bill.unpriced == nil
	})
}

func (b *Builder) build(envelope schemas.Envelope, run *Run, price func(*draft) (priced bool)) wire.Document {
	d := b.drafts.Get().(*draft)
	d.collect(run.Attrs)
	d.identity(envelope, run)
	d.attributes(run.Attrs)
	d.times(run)
	d.amounts()
	b.nodes(d, run)
	priced := price(d)

	document := wire.Document{
		Source:   job.Source{Cluster: envelope.Cluster, Scheduler: envelope.Scheduler},
		RunID:    run.ID,
		JSON:     bytes.Clone(append(d.json, '}')),
		Unpriced: !priced,
	}
	if d.reset() {
		b.drafts.Put(d)
	}
	return document
}

func (d *draft) identity(envelope schemas.Envelope, run *Run) {
	d.json = strconv.AppendInt(append(d.json, `{"schema_version":`...), int64(envelope.SchemaVersion), 10)
	d.text("cluster", envelope.Cluster)
	d.text("scheduler", envelope.Scheduler)
	d.text("stream", envelope.Stream)
	d.integer("seq", envelope.Seq)
	d.text("run_id", run.ID)
	d.text("job_id", accounting.ShortID(run.JobID))
	d.text("soca_cluster_id", envelope.Cluster)
	d.text("outcome", string(run.Outcome))

	uuid := append(make([]byte, 0, 128), accounting.ShortID(run.JobID)...)
	uuid = append(append(append(uuid, '_'), envelope.Cluster...), '_')
	d.key("job_uuid")
	d.json = append(base64.StdEncoding.AppendEncode(append(d.json, '"'), appendISO(uuid, run.End)), '"')
}

func (d *draft) times(run *Run) {
	queued := int64(0)
	for _, name := range [...][2]string{{"ctime", "ctime_iso"}, {"etime", "etime_iso"}, {"qtime", "qtime_iso"}} {
		if seconds, err := strconv.ParseInt(run.Attrs.Get(name[0]), 10, 64); err == nil {
			d.iso(name[1], seconds)
			if isTime(seconds) {
				queued = seconds // qtime comes last, and so wins
			}
		}
	}
	d.integer("start", run.Start)
	d.integer("end", run.End)
	d.iso("start_iso", run.Start)
	d.iso("end_iso", run.End)
	if queued > 0 && isTime(run.Start) {
		d.integer("wait_seconds", max(run.Start-queued, 0))
	}
	d.integer("suspend_count", int64(len(run.Suspensions)))
	d.integer("suspended_seconds", run.suspendedIn(Span{run.Start, run.End}))
	if run.checkTimes() != nil {
		return
	}
	seconds := run.End - run.Start
	d.integer("simulation_time_seconds", seconds)
	d.float("simulation_time_minutes", float64(seconds)/60)
	d.float("simulation_time_hours", hoursOf(seconds))
	d.float("simulation_time_days", hoursOf(seconds)/24)

	coreSeconds := 0.0
	for _, phase := range run.phases() {
		coreSeconds += float64(cores(phase.Attrs) * float64(phase.To-phase.From-run.suspendedIn(phase.Span)))
	}
	d.float("core_hours", coreSeconds/3600)
}

// hoursOf divides as EDH does, on which the last digit depends.
func hoursOf(seconds int64) float64 { return float64(seconds) / 60 / 60 }

func (b *Builder) nodes(d *draft, run *Run) {
	execHost := run.Attrs.Get("exec_host")
	for _, phase := range run.Phases {
		execHost += "+" + phase.Attrs.Get("exec_host")
	}
	var names, classes []string
	for _, host := range accounting.ParseHosts(execHost) {
		// exec_host keeps what is not a name. Escaped a second time, it could outgrow a Kafka message.
		if strings.ContainsFunc(host.Name, func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\<>&`, c) }) {
			continue
		}
		names = append(names, host.Name)
		classes = append(classes, b.classes.Of(host.Name)...)
	}
	slices.Sort(classes)
	d.list("exec_nodes", names)
	d.list("node_classes", slices.Compact(classes))
}
