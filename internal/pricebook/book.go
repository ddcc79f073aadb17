// Package pricebook reads and extends the dated list of instance prices.
package pricebook

import (
	"fmt"
	"maps"
	"os"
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
	history map[string][]Price
}

// Load reads a book. The region may be empty if the file names at most one.
func Load(path, region string) (*Book, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("price book: %w", err)
	}
	book, err := parse(data, region)
	if err != nil {
		return nil, fmt.Errorf("price book %s: %w", path, err)
	}
	return book, nil
}

func parse(data []byte, region string) (*Book, error) {
	sheet, err := readSheet(data)
	if err != nil {
		return nil, err
	}
	prices, err := sheet.prices()
	if err != nil {
		return nil, err
	}
	if len(prices) == 0 {
		return nil, fmt.Errorf("there are no prices below the header; add a row such as c8i.large,0.085")
	}
	regions := regionsOf(prices)
	if region == "" && len(regions) > 1 {
		return nil, fmt.Errorf("there are prices for %s; choose one with costs.region", strings.Join(regions, ", "))
	}
	if region == "" && len(regions) == 1 {
		region = regions[0]
	}
	book := newBook(prices, strings.ToLower(region))
	if book.Len() == 0 {
		return nil, fmt.Errorf("costs.region is %s, but there are prices only for %s", region, strings.Join(regions, ", "))
	}
	return book, nil
}

func regionsOf(prices []Price) []string {
	regions := map[string]bool{}
	for _, price := range prices {
		regions[price.Region] = true
	}
	delete(regions, "")
	return slices.Sorted(maps.Keys(regions))
}

func newBook(prices []Price, region string) *Book {
	book := &Book{history: map[string][]Price{}}
	for _, price := range prices {
		if price.Region == region || price.Region == "" {
			book.history[price.InstanceType] = append(book.history[price.InstanceType], price)
		}
	}
	for _, history := range book.history {
		slices.SortFunc(history, func(a, b Price) int {
			if a.Region != b.Region {
				return strings.Compare(b.Region, a.Region)
			}
			return b.From.Compare(a.From)
		})
	}
	return book
}

// Len is the number of instance types.
func (b *Book) Len() int { return len(b.history) }

// Has reports whether an instance type has a price at any time.
func (b *Book) Has(instanceType string) bool {
	return len(b.history[strings.ToLower(instanceType)]) > 0
}

// At returns the price in force at a time.
func (b *Book) At(instanceType string, when time.Time) (Price, bool) {
	for _, price := range b.history[strings.ToLower(instanceType)] {
		if !price.From.After(when) {
			return price, true
		}
	}
	return Price{}, false
}
