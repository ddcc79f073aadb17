package tariff

import (
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Costs holds the rates that are not in the price book.
type Costs struct {
	// Currency is that of the site's rates, and of every cost.
	Currency string    `key:"currency"`
	USDRates []USDRate `key:"usd_rates"`
	// Region picks the rows of a price book that has several.
	Region          string        `key:"region"`
	BootTime        time.Duration `key:"boot_time"`
	ChargeSuspended bool          `key:"charge_suspended"`
	Exclusive       job.Exclusive `key:"exclusive"`
	Storage         Storage       `key:"storage"`
	Rates           []Rate        `key:"rates"`
	Factors         []Factor      `key:"factors"`
}

// USDRate is what a dollar of AWS's prices costs in the site's currency.
type USDRate struct {
	Rate float64 `key:"rate"`
	From Date    `key:"effective_from"`
}

// Storage rates are AWS's, and so in USD.
type Storage struct {
	GBMonth            float64 `key:"gb_month"`
	ProvisionedGBMonth float64 `key:"provisioned_gb_month"`
	IOPSMonth          float64 `key:"iops_month"`
	LustreGBHour       float64 `key:"lustre_gb_hour"`
	LustreDefaultGB    float64 `key:"lustre_default_gb"`
}

// Condition is a value that one of a run's fields or labels must have.
type Condition struct{ Field, Value string }

// Conditions are all to be met.
type Conditions []Condition

// String gives "cluster a, queue low", or "all runs" for none.
func (c Conditions) String() string {
	if len(c) == 0 {
		return "all runs"
	}
	parts := make([]string, len(c))
	for i, condition := range c {
		parts[i] = condition.Field + " " + condition.Value
	}
	return strings.Join(parts, ", ")
}

// with adds a condition, unless the value is not given.
func (c Conditions) with(field, value string) Conditions {
	if value == "" {
		return c
	}
	return append(c, Condition{field, value})
}
