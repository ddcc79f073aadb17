package pricebook

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/tariff"
)

var (
	plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
	amount    = regexp.MustCompile(`^(?i)(?:US\$|\$|USD)?[\s\p{Zs}]*\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d)?|\d[.,]?\d*e[-+]0\d)[\s\p{Zs}]*(?:US\$|\$|USD)?$`)
	// Such a number is a thousand times larger in half of the world.
	maybeThousands = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// A time without a zone is UTC. Day and month before a slash are left out: their order cannot be told.
var dateLayouts = []string{"2006-1-2", "2006/1/2", "2.1.2006", "20060102", "2-Jan-2006", "2 Jan 2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006"}
var clockLayouts = []string{"", "T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04Z07:00", "T15:04:05", " 15:04:05", "T15:04", " 15:04"}

func (s *sheet) prices() ([]tariff.Price, error) {
	type key struct {
		instanceType, region string
		from                 int64
	}
	var prices []tariff.Price
	rows, mark := s.body(), s.decimalMark()
	if err := s.checkSplitPrices(rows); err != nil {
		return nil, err
	}
	first := map[key]int{}
	for i, r := range rows {
		price, err := s.price(r, mark)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		k := key{price.InstanceType, price.Region, price.From.Unix()}
		if earlier, seen := first[k]; !seen {
			first[k] = i
		} else if !sameAmounts(prices[earlier], price) {
			return nil, fmt.Errorf("line %d: %s has another price on line %d; remove one, or say from when the newer holds in a column %s",
				r.line, price.InstanceType, rows[earlier].line, fromColumn)
		}
		prices = append(prices, price)
	}
	return prices, nil
}

// checkSplitPrices catches decimal commas whose digits have landed in a column of the site's own.
func (s *sheet) checkSplitPrices(rows []row) error {
	next := s.columns[onDemandColumn] + 1
	hasMark := func(r row) bool { return strings.ContainsAny(s.cell(r, onDemandColumn), ".,") }
	if s.separator != ',' || next >= len(s.rows[s.header].cells) || slices.Contains(columnNames, columnName(s.rows[s.header].cells[next])) || slices.ContainsFunc(rows, hasMark) {
		return nil
	}
	for _, r := range rows {
		if next < len(r.cells) && r.cells[next] != "" && strings.Trim(r.cells[next], "0123456789") == "" {
			return fmt.Errorf("line %d: %.20s,%.20s may be one price with a decimal comma; write prices with a point", r.line, s.cell(r, onDemandColumn), r.cells[next])
		}
	}
	return nil
}

func sameAmounts(p, other tariff.Price) bool {
	return p.OnDemand == other.OnDemand && p.Reserved == other.Reserved
}

func (s *sheet) price(r row, mark string) (price tariff.Price, err error) {
	if version := s.cell(r, versionColumn); version != "" && version != "1" {
		return price, fmt.Errorf("this release reads %s 1, not %.20q; upgrade qstream", versionColumn, version)
	}
	width := len(s.rows[s.header].cells)
	if len(r.cells) > width && slices.ContainsFunc(r.cells[width:], func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
		return price, fmt.Errorf("the row has %d cells and the header %d; if a price has a decimal comma, write it with a point", len(r.cells), width)
	}
	price.InstanceType, price.Region = strings.ToLower(s.cell(r, typeColumn)), strings.ToLower(s.cell(r, regionColumn))
	if !plainName.MatchString(price.InstanceType) {
		return price, fmt.Errorf("%s: %.60q is not a name such as c8i.large; put # before a remark", typeColumn, s.cell(r, typeColumn))
	}
	if price.Region != "" && !plainName.MatchString(price.Region) {
		return price, fmt.Errorf("%s: %.60q is not a code such as us-east-1", regionColumn, s.cell(r, regionColumn))
	}
	if price.OnDemand, err = dollars(s.cell(r, onDemandColumn), mark); err != nil {
		return price, fmt.Errorf("%s of %s: %w", onDemandColumn, price.InstanceType, err)
	}
	if text := s.cell(r, reservedColumn); !isBlank(text) {
		if price.Reserved, err = dollars(text, mark); err != nil {
			return price, fmt.Errorf("%s of %s: %w", reservedColumn, price.InstanceType, err)
		}
		if s.separator == ',' && price.Reserved > price.OnDemand && !strings.ContainsAny(s.cell(r, onDemandColumn)+text, ".,") {
			return price, fmt.Errorf("%s,%s looks like one price with a decimal comma; write it with a point", s.cell(r, onDemandColumn), text)
		}
	}
	price.From, err = date(s.cell(r, fromColumn))
	return price, err
}

// isBlank knows the ways in which people say that there is no value.
func isBlank(text string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none"}, strings.ToLower(text))
}

// decimalMark is that of the first price that can be read in only one way, or else the one that goes with the separator.
func (s *sheet) decimalMark() string {
	for _, r := range s.body() {
		for _, column := range []string{onDemandColumn, reservedColumn} {
			match := amount.FindStringSubmatch(s.cell(r, column))
			if match == nil || maybeThousands.MatchString(match[1]) {
				continue
			}
			if i := strings.IndexAny(match[1], ".,"); i >= 0 {
				return match[1][i : i+1]
			}
		}
	}
	if s.separator == ';' {
		return ","
	}
	return "."
}

func dollars(text, mark string) (float64, error) {
	match := amount.FindStringSubmatch(text)
	switch {
	case text == "":
		return 0, errors.New("the price is missing; give one, or remove the row")
	case match == nil:
		return 0, fmt.Errorf("%.40q is not a price in USD; write it as 0%s085, with no separator of thousands", text, mark)
	case strings.ContainsAny(strings.Replace(match[1], mark, "", 1), ".,"):
		return 0, fmt.Errorf("%.40q is unclear, as the decimal mark of this file is %q; write every price with it, and with no separator of thousands", text, mark)
	}
	value, err := strconv.ParseFloat(strings.Replace(match[1], mark, ".", 1), 64)
	switch {
	case err != nil || value > 1e9:
		return 0, fmt.Errorf("%.40q is too large for an hourly price", text)
	case value == 0:
		return 0, fmt.Errorf("%.40q would make jobs free; give the price with all its decimals, or use costs.rates for free hardware", text)
	}
	return value, nil
}

func date(text string) (time.Time, error) {
	if isBlank(text) {
		return time.Time{}, nil
	}
	for _, day := range dateLayouts {
		for _, clock := range clockLayouts {
			if when, err := time.Parse(day+clock, text); err == nil {
				return when.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s: %.40q is not a date that can be read in only one way; write it as 2026-08-24 or 2026-08-24T14:00:00Z", fromColumn, text)
}
