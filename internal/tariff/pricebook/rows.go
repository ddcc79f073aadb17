package pricebook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/tariff"
)

var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// prices reads every row, and refuses two that contradict each other.
func (s *sheet) prices() ([]tariff.Price, error) {
	rows := s.body()
	if err := s.checkSplitPrices(rows); err != nil {
		return nil, err
	}
	type key struct {
		instanceType, region string
		from                 int64
	}
	firstIndex := map[key]int{}
	mark := s.decimalMark()
	var prices []tariff.Price
	for i, r := range rows {
		price, err := s.price(r, mark)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		k := key{price.InstanceType, price.Region, price.From.Unix()}
		earlier, seen := firstIndex[k]
		if !seen {
			firstIndex[k] = i
		} else if !sameAmounts(prices[earlier], price) {
			return nil, fmt.Errorf("line %d: %s has another price on line %d; "+
				"remove one, or say from when the newer holds in a column %s",
				r.line, price.InstanceType, rows[earlier].line, fromColumn)
		}
		prices = append(prices, price)
	}
	return prices, nil
}

func sameAmounts(a, b tariff.Price) bool {
	return a.OnDemand == b.OnDemand && a.Reserved == b.Reserved
}

// checkSplitPrices catches decimal commas whose digits have landed in a column of the site's own.
// Nothing else would: that column is not read, and 1,25 would pass as a price of 1.
func (s *sheet) checkSplitPrices(rows []row) error {
	header := s.rows[s.header].cells
	next := s.columns[onDemandColumn] + 1
	nextIsSitesOwn := next < len(header) && !slices.Contains(columnNames, columnName(header[next]))
	anyHasMark := slices.ContainsFunc(rows, func(r row) bool { return hasDecimalMark(s.cell(r, onDemandColumn)) })
	if s.separator != ',' || !nextIsSitesOwn || anyHasMark {
		return nil
	}
	for _, r := range rows {
		if next < len(r.cells) && isDigits(r.cells[next]) {
			return fmt.Errorf("line %d: %.20s,%.20s may be one price with a decimal comma; write prices with a point",
				r.line, s.cell(r, onDemandColumn), r.cells[next])
		}
	}
	return nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

// decimalMark is that of the first price that can be read in only one way,
// or else the one that goes with the separator.
func (s *sheet) decimalMark() string {
	for _, r := range s.body() {
		for _, column := range []string{onDemandColumn, reservedColumn} {
			number := numberIn(s.cell(r, column))
			if i := strings.IndexAny(number, ".,"); i >= 0 && !maybeThousands.MatchString(number) {
				return number[i : i+1]
			}
		}
	}
	if s.separator == ';' {
		return ","
	}
	return "."
}

func (s *sheet) price(r row, mark string) (price tariff.Price, err error) {
	if err := s.checkForm(r); err != nil {
		return price, err
	}
	instanceType := s.cell(r, typeColumn)
	price.InstanceType = strings.ToLower(instanceType)
	if !plainName.MatchString(price.InstanceType) {
		return price, fmt.Errorf("%s: %.60q is not a name such as c8i.large; put # before a remark",
			typeColumn, instanceType)
	}
	region := s.cell(r, regionColumn)
	price.Region = strings.ToLower(region)
	if price.Region != "" && !plainName.MatchString(price.Region) {
		return price, fmt.Errorf("%s: %.60q is not a code such as us-east-1", regionColumn, region)
	}

	onDemand := s.cell(r, onDemandColumn)
	if price.OnDemand, err = parsePrice(onDemand, mark); err != nil {
		return price, fmt.Errorf("%s of %s: %w", onDemandColumn, price.InstanceType, err)
	}
	reserved := s.cell(r, reservedColumn)
	if !isBlank(reserved) {
		if price.Reserved, err = parsePrice(reserved, mark); err != nil {
			return price, fmt.Errorf("%s of %s: %w", reservedColumn, price.InstanceType, err)
		}
	}
	if s.separator == ',' && price.Reserved > price.OnDemand && !hasDecimalMark(onDemand+reserved) {
		return price, fmt.Errorf("%s,%s looks like one price with a decimal comma; write it with a point",
			onDemand, reserved)
	}

	if price.From, err = parseDate(s.cell(r, fromColumn)); err != nil {
		return price, fmt.Errorf("%s: %w", fromColumn, err)
	}
	return price, nil
}

// checkForm refuses a row of a later format, and one that has values beyond the header's last column.
func (s *sheet) checkForm(r row) error {
	if version := s.cell(r, versionColumn); version != "" && version != formatVersion {
		return fmt.Errorf("this release reads %s %s, not %.20q; upgrade qstream", versionColumn, formatVersion, version)
	}
	width := len(s.rows[s.header].cells)
	if len(r.cells) > width && strings.TrimSpace(strings.Join(r.cells[width:], "")) != "" {
		return fmt.Errorf("the row has %d cells and the header %d; "+
			"if a price has a decimal comma, write it with a point", len(r.cells), width)
	}
	return nil
}
