package pricebook

import (
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/lib/sheet"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Changes counts the prices that were given to Extend.
type Changes struct {
	Added, Changed, Unchanged int
	// Kept are the instance types whose price is the site's own, and differs from the list.
	Kept []string
	// marked counts the rows that have been recognised as list prices.
	marked int
}

func (t table) merge(fetched []tariff.Price, now time.Time) (changes Changes, err error) {
	known, err := t.prices()
	if err != nil {
		return changes, err
	}
	region := strings.ToLower(fetched[0].Region)
	mark := t.decimalMark()
	changes.marked = t.markListPrices(known, fetched, mark)
	book := tariff.NewBook(known, region)
	// The log counts whole seconds, so a run that started within this one must still get the old price.
	nextSecond := now.Truncate(time.Second).Add(time.Second)

	for _, price := range fetched {
		current, inForce := book.At(price.InstanceType, now)
		switch {
		case !book.Has(price.InstanceType):
			changes.Added++
			t.addRow(price, mark)
		case inForce && sameAmounts(current, price):
			changes.Unchanged++
		case inForce && !current.IsList:
			changes.Kept = append(changes.Kept, price.InstanceType)
		default:
			changes.Changed++
			price.From = nextSecond
			t.addRow(price, mark)
		}
	}
	return changes, nil
}

// markListPrices finds the rows that name the region and have the list's prices, but not the columns that say so:
// an earlier release fetched them, or the site wants to follow the list again. Known are the prices of the body's rows.
//
// A type that also has a general row is left alone, since the mark could change which of the two priced past runs.
func (t table) markListPrices(known, fetched []tariff.Price, mark string) (marked int) {
	list := map[string]tariff.Price{}
	for _, price := range fetched {
		list[price.InstanceType] = price
	}
	for _, price := range known {
		if price.Region == "" {
			delete(list, price.InstanceType)
		}
	}
	for i, row := range t.Body() {
		price := &known[i]
		listed, isListed := list[price.InstanceType]
		if isListed && !price.IsList && strings.EqualFold(price.Region, listed.Region) && sameAmounts(*price, listed) {
			price.IsList = true
			t.markAsList(row, listed, mark)
			marked++
		}
	}
	return marked
}

func (t table) addRow(price tariff.Price, mark string) {
	row := t.AddRow()
	t.Set(row, typeColumn, price.InstanceType)
	t.Set(row, onDemandColumn, formatPrice(price.OnDemand, mark))
	t.Set(row, reservedColumn, formatPrice(price.Reserved, mark))
	t.Set(row, regionColumn, price.Region)
	t.Set(row, fromColumn, formatDate(price.From))
	t.markAsList(row, price, mark)
}

func (t table) markAsList(row *sheet.Row, price tariff.Price, mark string) {
	t.Set(row, listColumn, formatPrice(price.OnDemand, mark))
	t.Set(row, listReservedColumn, formatPrice(price.Reserved, mark))
}
