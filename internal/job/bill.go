package job

// LargestCost is more than any true bill.
const LargestCost = 1e12

// Bill is the price of a run in USD, or the reason why it has none.
type Bill struct {
	// Unpriced is that reason. A bill that has one has no charges.
	Unpriced error
	Charges  []Charge
	Source   PriceSource

	// OnDemand and Reserved are EDH's estimates of the whole run on instances of its type, whatever
	// is charged for it. Each is nil unless the price book has such a price.
	OnDemand, Reserved *Estimate
	// Adopted are the estimates of a document from EDH's index, by their fields' names.
	Adopted Amounts
}

// Charge is one line of a bill.
type Charge struct {
	Item   Item
	Amount float64
}

// Item is what a charge is for.
type Item string

// The items of a bill.
const (
	Instances   Item = "instances"
	RootDisk    Item = "root disk"
	ScratchDisk Item = "scratch disk"
	ScratchIOPS Item = "scratch IOPS"
	Lustre      Item = "Lustre"
	// SiteRates is the site's own hardware and consumables.
	SiteRates Item = "site rates"
	// PricedByEDH is the whole of an adopted run.
	PricedByEDH Item = "priced by EDH"
)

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

// Cost is the sum of the charges.
func (b *Bill) Cost() float64 {
	if b.Source == FromEDH {
		return b.Charges[0].Amount // to the bit: a sum would turn -0.0 into 0.0
	}
	return Sum(b.Charges)
}

// Sum adds charges in their order, on which the last digit depends.
func Sum(charges []Charge) (total float64) {
	for _, charge := range charges {
		total += charge.Amount
	}
	return total
}

// For returns what is charged for an item.
func (b *Bill) For(item Item) (amount float64) {
	for _, charge := range b.Charges {
		if charge.Item == item {
			amount += charge.Amount
		}
	}
	return amount
}
