package accounting

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// cloud reads the resources with which a job asks EDH for instances and storage.
func (d *details) cloud(resources job.Resources) job.Cloud {
	request := cloudRequest{resources: resources}
	instanceType, _, _ := strings.Cut(request.instanceTypes(), "+")
	cloud := job.Cloud{
		InstanceType:  instanceType,
		Instances:     d.nodeCount(resources),
		Spot:          request.first("spot_price") != "",
		RootGB:        request.gigabytes("root_size"),
		ScratchGB:     request.gigabytes("scratch_size"),
		CreatesLustre: request.createsLustre(),
	}
	if cloud.ScratchGB > 0 {
		cloud.ScratchIOPS = request.count("scratch_iops")
	}
	if cloud.CreatesLustre {
		cloud.LustreGB = request.gigabytes("fsx_lustre_size")
	}
	cloud.Unreadable = request.unreadable
	return cloud
}

func (d *details) nodeCount(resources job.Resources) float64 {
	count, err := strconv.ParseUint(resources.Get("nodect").Latest().Text, 10, 31)
	if err == nil && count > 0 {
		return float64(count)
	}
	if hosts := d.Hosts(); len(hosts) > 0 {
		return float64(len(hosts))
	}
	return d.requestedNodes()
}

type cloudRequest struct {
	resources job.Resources
	// unreadable is about the last value that should have been an amount and was not.
	unreadable error
}

// value is Absent for the ways in which EDH's resources say no.
func (c *cloudRequest) value(name string) job.Value {
	value := c.resources.Get(name).Latest()
	if value.Text == "" || strings.EqualFold(value.Text, "false") || strings.EqualFold(value.Text, "none") {
		return job.Value{}
	}
	return value
}

// first returns the text of the first of some resources that is set.
func (c *cloudRequest) first(names ...string) string {
	for _, name := range names {
		if text := c.value(name).Text; text != "" {
			return text
		}
	}
	return ""
}

// instanceTypes is a list such as a+b, of which the first is the one that is priced.
func (c *cloudRequest) instanceTypes() string {
	for _, name := range [...]string{"instance_type_used", "instance_types", "instance_type"} {
		if list := c.value(name).Text; list != "" && list[0] != '+' {
			return list
		}
	}
	return ""
}

func (c *cloudRequest) createsLustre() bool {
	source := c.first("fsx_lustre", "fsx_lustre_bucket")
	isExisting := strings.HasPrefix(source, "fs-")
	return source != "" && !isExisting
}

// gigabytes takes both 40 and 40gb for 40.
func (c *cloudRequest) gigabytes(name string) float64 {
	if value := c.value(name); value.Kind == job.Bytes {
		return value.Amount / (1 << 30)
	}
	return c.count(name)
}

func (c *cloudRequest) count(name string) float64 {
	value := c.value(name)
	isCount := value.Kind == job.Count && value.Amount >= 0
	if value.Kind != job.Absent && !isCount {
		c.unreadable = fmt.Errorf("%s=%.40s is not an amount", name, value.Text)
	}
	return value.Amount
}
