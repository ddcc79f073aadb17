package tariff

import (
	"slices"
	"strings"
	"time"
)

// Price is one row of the book, in USD an hour.
type Price struct {
	InstanceType string
	// Region is empty for a price that holds everywhere.
	Region string
	// From is zero for a price that has always held.
	From     time.Time
	OnDemand float64
	// Reserved is zero when it is not known.
	Reserved float64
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

// Len is the number of instance types.
func (b *Book) Len() int { return len(b.byType) }

// Has reports whether an instance type has a price at any time.
func (b *Book) Has(instanceType string) bool {
	return len(b.byType[strings.ToLower(instanceType)]) > 0
}

// At returns the price in force at a time.
func (b *Book) At(instanceType string, when time.Time) (Price, bool) {
	for _, price := range b.byType[strings.ToLower(instanceType)] {
		if !price.From.After(when) {
			return price, true
		}
	}
	return Price{}, false
}
