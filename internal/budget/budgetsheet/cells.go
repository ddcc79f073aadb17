package budgetsheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/sheet"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

var (
	// money is a number with anything round it, which can only be its currency.
	money = regexp.MustCompile(`^([^\d.,-]*)([\d.,'’\s\p{Zs}]*\d)(?:[.,]-)?([^\d-]*)$`)
	// These have a number's whole part, in groups or not, and its decimals.
	withPoint = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[,'’\s\p{Zs}]\d{3})+)(?:\.(\d+))?$`)
	withComma = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[.'’\s\p{Zs}]\d{3})+)(?:,(\d+))?$`)
	nonDigit  = regexp.MustCompile(`\D`)

	currenciesOfSign = map[string][]string{
		"$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD"}, "US$": {"USD"},
		"€": {"EUR"}, "£": {"GBP"}, "¥": {"JPY", "CNY"},
	}
)

func isCurrency(text, code string) bool {
	return strings.EqualFold(text, code) || slices.Contains(currenciesOfSign[text], code)
}

// parseAmount reads a number as a spreadsheet of any country shows it, if it can be read in only one way.
func parseAmount(text, currency string, separator rune) (float64, error) {
	if text == "" {
		return 0, errors.New("the amount is missing; give one, or remove the row")
	}
	const remedy = "write it as 12000 or 12000.50, in a cell that is formatted as a plain number"
	parts := money.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not an amount; %s", text, remedy)
	}
	if sign := strings.TrimSpace(parts[1] + parts[3]); sign != "" && !isCurrency(sign, currency) {
		return 0, fmt.Errorf("%.40q is not a number, with or without the sign of %s; %s", text, currency, remedy)
	}
	number := strings.TrimSpace(parts[2])
	byPoint, hasPoint := readNumber(withPoint, number)
	byComma, hasComma := readNumber(withComma, number)
	// Where commas separate the cells, 12,000 is twelve thousand. But 12.000 may have been typed anywhere.
	isThousands := separator == ',' && strings.Contains(number, ",")
	switch {
	case hasPoint && hasComma && byPoint != byComma && !isThousands:
		return 0, fmt.Errorf("%.40q could be %g or %g; %s", text, byPoint, byComma, remedy)
	case max(byPoint, byComma) >= job.LargestCost:
		return 0, fmt.Errorf("%.40q is too large for a budget", text)
	case hasPoint:
		return byPoint, nil
	case hasComma:
		return byComma, nil
	}
	return 0, fmt.Errorf("%.40q is not an amount; %s", text, remedy)
}

func readNumber(form *regexp.Regexp, text string) (value float64, ok bool) {
	parts := form.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	value, err := strconv.ParseFloat(nonDigit.ReplaceAllString(parts[1], "")+"."+parts[2], 64)
	return value, err == nil
}

// parsePeriod takes to for the first moment after the period, as report does.
func parsePeriod(fromText, toText string, zone *time.Location) (job.Span, error) {
	from, err := parseBound(fromText, zone)
	if err != nil {
		return job.Span{}, fmt.Errorf("%s: %w", fromColumn, err)
	}
	to, err := parseBound(toText, zone)
	if err != nil {
		return job.Span{}, fmt.Errorf("%s: %w", toColumn, err)
	}
	if to.Year() >= 9999 { // as finance systems say that there is no end
		to = time.Time{}
	}
	// Nobody who writes the first of a month and the last means to leave a day without a budget.
	if dayAfter := to.AddDate(0, 0, 1); !to.IsZero() && beginsMonth(from) && beginsMonth(dayAfter) {
		to = dayAfter
	}

	period := job.Always
	if !from.IsZero() {
		period.From = from.Unix()
	}
	if !to.IsZero() {
		period.To = to.Unix()
	}
	if period.To <= period.From || from.Year() >= 9999 {
		return period, errors.New("to is the first day after the period, and must be later than from; " +
			"for November, give 2026-11-01 and 2026-12-01")
	}
	return period, nil
}

// parseBound gives the zero time for none.
func parseBound(text string, zone *time.Location) (time.Time, error) {
	if text == "" { // as when it is forgotten, or a save is cut short
		return time.Time{}, errors.New("the date is missing; give one, or a dash for no bound")
	}
	if sheet.IsBlank(text) {
		return time.Time{}, nil
	}
	if month, err := time.ParseInLocation("2006-1", text, zone); err == nil {
		return month, nil
	}
	date, err := tariff.ParseDate(text)
	return date.In(zone), err
}

func beginsMonth(t time.Time) bool {
	hour, minute, second := t.Clock()
	return t.Day() == 1 && hour == 0 && minute == 0 && second == 0
}
