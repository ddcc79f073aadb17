package tariff

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Costs holds the rates that are not in the price book.
type Costs struct {
	// Region picks the rows of a price book that has several.
	Region          string        `key:"region"`
	BootTime        time.Duration `key:"boot_time"`
	ChargeSuspended bool          `key:"charge_suspended"`
	Exclusive       job.Exclusive `key:"exclusive"`
	Storage         Storage       `key:"storage"`
	Rates           []Rate        `key:"rates"`
}

// Storage rates are in USD.
type Storage struct {
	GBMonth            float64 `key:"gb_month"`
	ProvisionedGBMonth float64 `key:"provisioned_gb_month"`
	IOPSMonth          float64 `key:"iops_month"`
	LustreGBHour       float64 `key:"lustre_gb_hour"`
	LustreDefaultGB    float64 `key:"lustre_default_gb"`
}

// Rate prices a site's own hardware, for a node class, a queue, both, or (with neither) everything else.
type Rate struct {
	Class        string  `key:"class"`
	Queue        string  `key:"queue"`
	CoreHour     float64 `key:"core_hour"`
	GPUHour      float64 `key:"gpu_hour"`
	MemoryGBHour float64 `key:"memory_gb_hour"`
	NodeHour     float64 `key:"node_hour"`
	// ResourceHour prices any other consumable, such as a licence.
	ResourceHour map[string]float64 `key:"resource_hour"`
	// NamesHardware says that the file gives one of the hardware's prices, if only as 0.
	NamesHardware bool
}

// NoteGiven records that the configuration has a key of this rate.
func (r *Rate) NoteGiven(key string) {
	switch key {
	case "core_hour", "gpu_hour", "memory_gb_hour", "node_hour":
		r.NamesHardware = true
	}
}
