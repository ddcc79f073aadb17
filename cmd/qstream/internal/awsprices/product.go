package awsprices

import (
	"strconv"

	"github.com/qstream-hpc/qstream/internal/tariff"
)

// product is what we read of an item of the price list.
type product struct {
	Product struct {
		Attributes struct{ InstanceType, MarketOption string }
	}
	Terms struct{ OnDemand, Reserved map[string]term }
}

// term is one way to pay for a product.
type term struct {
	TermAttributes  termAttributes
	PriceDimensions map[string]struct {
		Unit         string
		PricePerUnit struct{ USD string }
	}
}

type termAttributes struct{ LeaseContractLength, OfferingClass, PurchaseOption string }

// reservedTerm is the reservation whose price goes into the book.
var reservedTerm = termAttributes{LeaseContractLength: "1yr", OfferingClass: "standard", PurchaseOption: "No Upfront"}

// price reports false for what is not an instance that is paid by the hour on demand.
func (p product) price(region string) (tariff.Price, bool) {
	attributes := p.Product.Attributes
	if attributes.MarketOption != "" && attributes.MarketOption != "OnDemand" {
		return tariff.Price{}, false // a capacity block
	}
	price := tariff.Price{InstanceType: attributes.InstanceType, Region: region}
	for _, t := range p.Terms.OnDemand {
		price.OnDemand = t.hourly()
	}
	for _, t := range p.Terms.Reserved {
		if t.TermAttributes == reservedTerm {
			price.Reserved = t.hourly()
		}
	}
	return price, price.InstanceType != "" && price.OnDemand > 0
}

// hourly is zero for a term that has no hourly price in USD.
func (t term) hourly() float64 {
	for _, dimension := range t.PriceDimensions {
		usd, err := strconv.ParseFloat(dimension.PricePerUnit.USD, 64)
		if err == nil && dimension.Unit == "Hrs" {
			return usd
		}
	}
	return 0
}
