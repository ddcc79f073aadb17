// Package pricebook reads and extends the dated list of instance prices.
package pricebook

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Load reads a book. The region may be empty if the file names at most one.
func Load(path, region string) (*tariff.Book, error) {
	data, err := boundedfile.Read(path, maxBookBytes)
	if err != nil {
		return nil, fmt.Errorf("price book: %w", err)
	}
	book, err := parse(data, region)
	if err != nil {
		return nil, fmt.Errorf("price book %s: %w", path, err)
	}
	return book, nil
}

// IgnoredColumns are the headings of a book that Load does not read.
func IgnoredColumns(path string) ([]string, error) {
	data, err := boundedfile.Read(path, maxBookBytes)
	if err != nil {
		return nil, err
	}
	table, err := readTable(data)
	if err != nil {
		return nil, err
	}
	return table.Ignored(), nil
}

func parse(data []byte, region string) (*tariff.Book, error) {
	table, err := readTable(data)
	if err != nil {
		return nil, err
	}
	if err := table.checkSpelling(region); err != nil {
		return nil, err
	}
	prices, err := table.prices()
	if err != nil {
		return nil, err
	}
	if len(prices) == 0 {
		return nil, errors.New("there are no prices below the header; add a row such as c8i.large,0.085")
	}
	regions := regionsOf(prices)
	listed := strings.Join(regions, ", ")
	if region == "" && len(regions) > 1 {
		return nil, fmt.Errorf("there are prices for %s; choose one with costs.region", listed)
	}
	if region == "" && len(regions) == 1 {
		region = regions[0]
	}
	book := tariff.NewBook(prices, strings.ToLower(region))
	if book.Len() == 0 {
		return nil, fmt.Errorf("costs.region is %s, but there are prices only for %s", region, listed)
	}
	return book, nil
}

func regionsOf(prices []tariff.Price) []string {
	regions := map[string]bool{}
	for _, price := range prices {
		regions[price.Region] = true
	}
	delete(regions, "")
	return slices.Sorted(maps.Keys(regions))
}
