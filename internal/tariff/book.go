package tariff

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Price is one row of the book. Its amounts are for an hour.
type Price struct {
	InstanceType string
	// Region is empty for a price that holds everywhere.
	Region string
	// From is zero for a price that has always held.
	From     time.Time
	OnDemand float64
	// Reserved is zero when it is not known.
	Reserved float64
	// Currency is empty for USD.
	Currency string
	// IsList marks a price that was fetched, as against one that the site has typed.
	IsList bool
}

// Book holds the prices that apply in one region. It never changes, and is safe for concurrent use.
type Book struct {
	// For each instance type: the region's prices and then the general ones, each newest first.
	byType map[string][]Price
}

// NewBook keeps the prices that apply in a region.
func NewBook(prices []Price, region string) *Book {
	book := &Book{byType: map[string][]Price{}}
	for _, price := range prices {
		if price.Region == region || price.Region == "" {
			book.byType[price.InstanceType] = append(book.byType[price.InstanceType], price)
		}
	}
	for _, ofType := range book.byType {
		slices.SortFunc(ofType, func(a, b Price) int {
			if a.Region != b.Region {
				return strings.Compare(b.Region, a.Region)
			}
			return b.From.Compare(a.From)
		})
	}
	return book
}

// Len is the number of instance types, of which a nil book has none.
func (b *Book) Len() int {
	if b == nil {
		return 0
	}
	return len(b.byType)
}

// Currencies are those of the prices, in the order of the alphabet.
func (b *Book) Currencies() []string {
	currencies := map[string]bool{}
	for _, prices := range b.byType {
		for _, price := range prices {
			currencies[cmp.Or(price.Currency, job.USD)] = true
		}
	}
	return slices.Sorted(maps.Keys(currencies))
}

// Has reports whether an instance type has a price at any time.
func (b *Book) Has(instanceType string) bool {
	return len(b.byType[strings.ToLower(instanceType)]) > 0
}

// At returns the price in force at a time. The region's wins over a general one, unless it is a
// mere list price and the general one is no older: the site has then negotiated that.
func (b *Book) At(instanceType string, when time.Time) (Price, bool) {
	prices := b.byType[strings.ToLower(instanceType)]
	hasBegun := func(price Price) bool { return !price.From.After(when) }
	first := slices.IndexFunc(prices, hasBegun)
	if first < 0 {
		return Price{}, false
	}
	price := prices[first]
	general := slices.IndexFunc(prices, func(price Price) bool { return price.Region == "" && hasBegun(price) })
	if price.IsList && general >= 0 && !prices[general].From.Before(price.From) {
		return prices[general], true
	}
	return price, true
}
