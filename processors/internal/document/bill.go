package document

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// The values of price_source.
const (
	sourceOnDemand = "on_demand"
	sourceSpot     = "on_demand_upper_bound"
	sourceSite     = "site_rate"
)

// bill is the price of a run in USD, or the reason why it has none.
type bill struct {
	unpriced error
	cost     float64
	source   string

	storage storage
	// instance is the book's price, if it has one. hours and nodes are EDH's T/3600 and N.
	instance     *tariff.Price
	hours, nodes float64
}

func (b *Builder) bill(run *Run, d *draft) bill {
	if run.EndUnknown {
		return bill{unpriced: errors.New("the log does not say when the run ended")}
	}
	if err := run.checkTimes(); err != nil {
		return bill{unpriced: err}
	}
	seconds := float64(run.End-run.Start) + b.costs.BootTime.Seconds()
	result := bill{hours: hoursOf(run.End-run.Start) + b.costs.BootTime.Seconds()/3600, nodes: nodeCount(run, d)}
	var err error
	if result.storage, err = priceStorage(b.costs.Storage, d, seconds, result.nodes); err != nil {
		return bill{unpriced: err}
	}
	result.instance, err = b.instancePrice(run, d)
	if err == nil && result.nodes == 0 {
		result.instance, err = nil, errors.New("the log gives neither nodect nor exec_host")
	}
	instanceSource := sourceOnDemand
	if isSet(d.value("spot_price")) {
		instanceSource = sourceSpot
	}

	site := b.siteCharge(run)
	switch {
	case site.rated && len(site.unrated) == 0:
		result.source, result.cost = sourceSite, result.storage.addTo(site.usd)
	case err != nil && site.rated:
		return bill{unpriced: fmt.Errorf("no rate in costs.rates covers node %.80s", site.unrated[0])}
	case err != nil:
		return bill{unpriced: err}
	case site.rated || site.usd > 0:
		instances := result.nodes
		if site.rated {
			instances = float64(len(site.unrated))
		}
		result.source = instanceSource + "+" + sourceSite
		result.cost = result.storage.addTo(float64(result.hours*result.instance.OnDemand*instances)) + site.usd
	default:
		result.source, result.cost = instanceSource, result.storage.addTo(result.ec2(result.instance.OnDemand))
	}
	// This is also false for NaN.
	if !(result.cost < 1e12) {
		return bill{unpriced: errors.New("the job's amounts are too large to be true")}
	}
	return result
}

func (b *bill) ec2(hourly float64) float64 { return float64(b.hours * hourly * b.nodes) }

func nodeCount(run *Run, d *draft) float64 {
	if n, err := strconv.ParseUint(d.value("nodect"), 10, 31); err == nil && n > 0 {
		return float64(n)
	}
	return float64(len(accounting.ParseHosts(run.Attrs.Get("exec_host"))))
}

var errNoType = errors.New("the job has no instance type, and no rate in costs.rates covers it")

func (b *Builder) instancePrice(run *Run, d *draft) (*tariff.Price, error) {
	var name string
	for _, resource := range [...]string{"instance_type_used", "instance_types", "instance_type"} {
		if value := d.value(resource); isSet(value) {
			first, _, _ := strings.Cut(value, "+")
			name = cmp.Or(name, first)
		}
	}
	book := b.book.Load()
	switch {
	case name == "":
		return nil, errNoType
	case book == nil:
		return nil, errors.New("there is no price book; name one with --prices")
	case !book.Has(name):
		return nil, fmt.Errorf("instance type %.80s is not in the price book", name)
	}
	price, ok := book.At(name, time.Unix(run.Start, 0))
	if !ok {
		return nil, fmt.Errorf("the run started before the first price of %.80s in the price book", name)
	}
	return &price, nil
}

// isSet is false for the ways in which EDH's resources say no.
func isSet(value string) bool {
	return value != "" && !strings.EqualFold(value, "false") && !strings.EqualFold(value, "none")
}

func (d *draft) bill(b *bill) {
	if b.unpriced != nil {
		d.text("unpriced_reason", b.unpriced.Error())
		return
	}
	if b.instance != nil || b.storage != (storage{}) {
		// EDH gives storage that a job does not have the integer 0.
		for _, item := range [...]struct {
			name string
			usd  float64
		}{
			{"estimated_price_storage_root_size", b.storage.root},
			{"estimated_price_storage_scratch_size", b.storage.scratch},
			{"estimated_price_storage_scratch_iops", b.storage.iops},
			{"estimated_price_fsx_lustre", b.storage.lustre},
		} {
			if item.usd == 0 {
				d.integer(item.name, 0)
			} else {
				d.float(item.name, item.usd)
			}
		}
	}
	if b.instance != nil {
		d.float("estimated_price_ec2_ondemand", b.ec2(b.instance.OnDemand))
		d.float("estimated_price_ondemand", b.storage.addTo(b.ec2(b.instance.OnDemand)))
		if b.instance.Reserved > 0 {
			d.float("estimated_price_ec2_reserved", b.ec2(b.instance.Reserved))
			d.float("estimated_price_reserved", b.storage.addTo(b.ec2(b.instance.Reserved)))
		}
	}
	d.float("cost", b.cost)
	d.text("price_source", b.source)
}
