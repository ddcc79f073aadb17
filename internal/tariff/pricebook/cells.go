package pricebook

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/sheet"
	"github.com/qstream-hpc/qstream/internal/tariff"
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

// parseCurrency is empty for USD.
func parseCurrency(text string) string {
	switch code := strings.ToUpper(text); {
	case sheet.IsBlank(code), code == job.USD, code == "$", code == "US$":
		return ""
	case code == "€":
		return "EUR"
	case code == "£":
		return "GBP"
	default:
		return code
	}
}

// parseDate gives the zero time for a blank cell. A time without a zone is UTC.
func parseDate(text string) (time.Time, error) {
	if sheet.IsBlank(text) {
		return time.Time{}, nil
	}
	date, err := tariff.ParseDate(text)
	return date.UTC(), err
}

func formatDate(when time.Time) string {
	if when.IsZero() {
		return ""
	}
	return when.UTC().Format(time.RFC3339)
}
