package pricebook

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	currency   = `(?:US\$|\$|USD)?`
	blanks     = `[\s\p{Zs}]*`
	decimal    = `(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d)?`
	scientific = `\d[.,]?\d*e[-+]0\d` // as spreadsheets write it: 8.5E-02

	maxHourlyPrice = 1e9
)

var (
	amount = regexp.MustCompile(
		`^(?i)` + currency + blanks + `\+?(` + decimal + `|` + scientific + `)` + blanks + currency + `$`)
	// Such a number is a thousand times larger in half of the world.
	maybeThousands = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// A time without a zone is UTC. Day and month before a slash are left out: their order cannot be told.
var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2.1.2006", "20060102",
		"2-Jan-2006", "2 Jan 2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006",
	}
	clockLayouts = []string{
		"", "T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04Z07:00", "T15:04:05", " 15:04:05", "T15:04", " 15:04",
	}
)

// isBlank knows the ways in which people say that there is no value.
func isBlank(text string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none"}, strings.ToLower(text))
}

func hasDecimalMark(text string) bool { return strings.ContainsAny(text, ".,") }

// numberIn returns a price without its currency, or "" if the text is no price.
func numberIn(text string) string {
	match := amount.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return match[1]
}

// parsePrice takes the decimal mark of the whole file, since 1,212 alone can be read in two ways.
func parsePrice(text, mark string) (float64, error) {
	number := numberIn(text)
	switch {
	case text == "":
		return 0, errors.New("the price is missing; give one, or remove the row")
	case number == "":
		return 0, fmt.Errorf("%.40q is not a price in USD; "+
			"write it as 0%s085, with no separator of thousands", text, mark)
	case hasDecimalMark(strings.Replace(number, mark, "", 1)):
		return 0, fmt.Errorf("%.40q is unclear, as the decimal mark of this file is %q; "+
			"write every price with it, and with no separator of thousands", text, mark)
	}
	value, err := strconv.ParseFloat(strings.Replace(number, mark, ".", 1), 64)
	switch {
	case err != nil || value > maxHourlyPrice:
		return 0, fmt.Errorf("%.40q is too large for an hourly price", text)
	case value == 0:
		return 0, fmt.Errorf("%.40q would make jobs free; "+
			"give the price with all its decimals, or use costs.rates for free hardware", text)
	}
	return value, nil
}

// formatPrice leaves the cell of an unknown price empty.
func formatPrice(usd float64, mark string) string {
	if usd == 0 {
		return ""
	}
	return strings.Replace(strconv.FormatFloat(usd, 'f', -1, 64), ".", mark, 1)
}

// parseDate gives the zero time for a blank cell.
func parseDate(text string) (time.Time, error) {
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
	return time.Time{}, fmt.Errorf("%.40q is not a date that can be read in only one way; "+
		"write it as 2026-08-24 or 2026-08-24T14:00:00Z", text)
}

func formatDate(when time.Time) string {
	if when.IsZero() {
		return ""
	}
	return when.UTC().Format(time.RFC3339)
}
