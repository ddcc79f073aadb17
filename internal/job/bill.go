package job

import "strings"

// LargestCost is more than any true bill.
const LargestCost = 1e12

// USD is the currency of AWS's prices, and of all others unless the site names its own.
const USD = "USD"

// Bill is the price of a run, or of a part of it, or the reason why it has none.
type Bill struct {
	// Unpriced is that reason. A bill that has one has no charges.
	Unpriced error
	// Cost is the sum of the charges, but for its last digits: it is added up in the order that EDH uses.
	Cost     float64
	Currency string
	Charges  Charges
	Source   PriceSource
	// Labels are the site's names for whoever pays, priced or not.
	Labels Attrs

	// The rest is for EDH's fields, and in USD. OnDemand and Reserved are estimates of the whole run on
	// instances of its type, whatever is charged for it. Each is nil unless the price book has such a price.
	OnDemand, Reserved *Estimate
	Storage            Charges
	// Adopted are the estimates of a document from EDH's index, by their fields' names.
	Adopted Amounts
}

// NoLabel is the value of a label for whoever its sheet lacks. An absent field would drop them from dashboards.
const NoLabel = "(none)"

// Charge is one line of a bill. Amount is Quantity times Rate, but for its last digits.
type Charge struct {
	Item                   Item
	Quantity, Rate, Amount float64
}

// Item is what a charge is for. It names the unit of the quantity.
type Item string

// The items that every site calls the same. Others are named after a resource, an instance type or a factor.
const (
	CoreHours     Item = "core-hours"
	GPUHours      Item = "gpu-hours"
	MemoryGBHours Item = "memory GB-hours"
	NodeHours     Item = "node-hours"
	RootDisk      Item = "root disk GB-months"
	ScratchDisk   Item = "scratch disk GB-months"
	ScratchIOPS   Item = "scratch IOPS-months"
	Lustre        Item = "Lustre GB-hours"
	// PricedByEDH is the whole of an adopted run.
	PricedByEDH Item = "USD priced by EDH"
)

const factorPrefix = "factor for "

// FactorItem names the line of a factor with some conditions. Its quantity is the amount that the factor multiplies.
func FactorItem(conditions string) Item { return Item(factorPrefix + conditions) }

// IsFactor reports whether FactorItem has made an item.
func (i Item) IsFactor() bool { return strings.HasPrefix(string(i), factorPrefix) }

// Charges have one line for each item and rate.
type Charges []Charge

// Add merges a charge with that of the same item and rate, if there is one.
func (c *Charges) Add(charge Charge) {
	for i := range *c {
		if line := &(*c)[i]; line.Item == charge.Item && line.Rate == charge.Rate {
			line.Quantity += charge.Quantity
			line.Amount += charge.Amount
			return
		}
	}
	*c = append(*c, charge)
}

// For returns what is charged for an item.
func (c Charges) For(item Item) (amount float64) {
	for _, charge := range c {
		if charge.Item == item {
			amount += charge.Amount
		}
	}
	return amount
}

// PriceSource says which prices a cost comes from.
type PriceSource string

// The sources of prices. A run that is charged both for instances and by site rates has both, joined by "+".
const (
	FromOnDemand PriceSource = "on_demand"
	// FromSpot is the on-demand price of a run on spot instances, whose real price the log does not have.
	FromSpot      PriceSource = "on_demand_upper_bound"
	FromSiteRates PriceSource = "site_rate"
	FromEDH       PriceSource = "edh"
)

// Estimate is what a run's instances would cost, alone and with their storage.
type Estimate struct{ Instances, Total float64 }
