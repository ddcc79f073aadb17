package pricebook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/lib/sheet"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// prices reads every row, and refuses two that contradict each other.
func (t table) prices() ([]tariff.Price, error) {
	rows := t.Body()
	if err := t.checkSplitPrices(rows); err != nil {
		return nil, err
	}
	type key struct {
		instanceType, region string
		from                 int64
	}
	firstIndex := map[key]int{}
	mark := t.decimalMark()
	var prices []tariff.Price
	for i, r := range rows {
		price, err := t.price(r, mark)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.Line, err)
		}
		k := key{price.InstanceType, price.Region, price.From.Unix()}
		earlier, seen := firstIndex[k]
		if !seen {
			firstIndex[k] = i
		} else if !sameAmounts(prices[earlier], price) {
			return nil, fmt.Errorf("line %d: %s has another price on line %d; "+
				"remove one, or say from when the newer holds in a column %s",
				r.Line, price.InstanceType, rows[earlier].Line, fromColumn)
		}
		prices = append(prices, price)
	}
	return prices, nil
}

func sameAmounts(a, b tariff.Price) bool {
	return a.OnDemand == b.OnDemand && a.Reserved == b.Reserved && a.Currency == b.Currency
}

// checkSplitPrices catches decimal commas whose digits have landed in a column of the site's own.
// Nothing else would: that column is not read, and 1,25 would pass as a price of 1.
func (t table) checkSplitPrices(rows []*sheet.Row) error {
	next := t.Place(onDemandColumn) + 1
	hasMark := func(r *sheet.Row) bool { return hasDecimalMark(t.Cell(r, onDemandColumn)) }
	nextIsRead := t.Has(sheet.ColumnName(t.Header().Cell(next))) && next != t.Place(currencyColumn)
	if t.Separator != ',' || next == len(t.Header().Cells) || nextIsRead || slices.ContainsFunc(rows, hasMark) {
		return nil
	}
	for _, r := range rows {
		if next < len(r.Cells) && isDigits(r.Cells[next]) {
			return fmt.Errorf("line %d: %.20s,%.20s may be one price with a decimal comma; write prices with a point",
				r.Line, t.Cell(r, onDemandColumn), r.Cells[next])
		}
	}
	return nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

// decimalMark is that of the first price that can be read in only one way,
// or else the one that goes with the separator.
func (t table) decimalMark() string {
	for _, r := range t.Body() {
		for _, column := range []string{onDemandColumn, reservedColumn} {
			number := numberIn(t.Cell(r, column))
			if i := strings.IndexAny(number, ".,"); i >= 0 && !maybeThousands.MatchString(number) {
				return number[i : i+1]
			}
		}
	}
	if t.Separator == ';' {
		return ","
	}
	return "."
}

func (t table) price(r *sheet.Row, mark string) (price tariff.Price, err error) {
	if err := t.checkForm(r); err != nil {
		return price, err
	}
	instanceType := t.Cell(r, typeColumn)
	price.InstanceType = strings.ToLower(instanceType)
	if !plainName.MatchString(price.InstanceType) {
		return price, fmt.Errorf("%s: %.60q is not a name such as c8i.large; put # before a remark",
			typeColumn, instanceType)
	}
	region := t.Cell(r, regionColumn)
	price.Region = strings.ToLower(region)
	if price.Region != "" && !plainName.MatchString(price.Region) {
		return price, fmt.Errorf("%s: %.60q is not a code such as us-east-1", regionColumn, region)
	}

	onDemand := t.Cell(r, onDemandColumn)
	if price.OnDemand, err = parsePrice(onDemand, mark); err != nil {
		return price, fmt.Errorf("%s of %s: %w", onDemandColumn, price.InstanceType, err)
	}
	reserved := t.Cell(r, reservedColumn)
	if !sheet.IsBlank(reserved) {
		if price.Reserved, err = parsePrice(reserved, mark); err != nil {
			return price, fmt.Errorf("%s of %s: %w", reservedColumn, price.InstanceType, err)
		}
	}
	if t.Separator == ',' && price.Reserved > price.OnDemand && !hasDecimalMark(onDemand+reserved) {
		return price, fmt.Errorf("%s,%s looks like one price with a decimal comma; write it with a point",
			onDemand, reserved)
	}

	price.Currency = parseCurrency(t.Cell(r, currencyColumn))
	listed, _ := parsePrice(t.Cell(r, listColumn), mark) // what is no price was not written by a fetch
	listedReserved, _ := parsePrice(t.Cell(r, listReservedColumn), mark)
	price.IsList = listed == price.OnDemand && listedReserved == price.Reserved && price.Currency == ""

	if price.From, err = parseDate(t.Cell(r, fromColumn)); err != nil {
		return price, fmt.Errorf("%s: %w", fromColumn, err)
	}
	return price, nil
}

// checkForm refuses a row of a later format, and one that has values beyond the header's last column.
func (t table) checkForm(r *sheet.Row) error {
	if version := t.Cell(r, versionColumn); version != "" && version != formatVersion {
		return fmt.Errorf("this release reads %s %s, not %.20q; upgrade qstream", versionColumn, formatVersion, version)
	}
	if t.IsTooWide(r) {
		return fmt.Errorf("the row has %d cells and the header %d; "+
			"if a price has a decimal comma, write it with a point", len(r.Cells), len(t.Header().Cells))
	}
	return nil
}
