package accounting

import (
	"math"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Unit says what a quantity measures.
type Unit int

// The units of a quantity. A bare number is a Count, even where Torque means seconds or bytes.
const (
	Count Unit = iota
	Bytes
	Seconds
)

// mostDigits keeps sums finite. tooMuch stands for a number that has more.
const mostDigits, tooMuch = 30, 1e30

// Quantity reads a number (4, 0.5), a size (8gb, 40.5M, 2kw) or a time (120:00:00).
func Quantity(text string) (value float64, unit Unit, ok bool) {
	if text == "" || text[0] > ':' { // most values are words
		return 0, Count, false
	}
	if n, isPlain := job.Digits(text); isPlain {
		return float64(n), Count, true
	}
	if strings.IndexByte(text, ':') >= 0 {
		value, ok = duration(text)
		return value, Seconds, ok
	}
	unsigned := strings.TrimPrefix(text, "-")
	suffix := unsigned[numberLength(unsigned):]
	value, ok = decimal(unsigned[:len(unsigned)-len(suffix)])
	switch {
	case !ok:
		return 0, Count, false
	case suffix == "" && len(unsigned) < len(text):
		return -value, Count, true
	case suffix == "":
		return value, Count, true
	}
	if isPower(unsigned, suffix) {
		return 0, Count, false
	}
	scale, ok := sizeScale(strings.ToLower(suffix))
	return value * scale, Bytes, ok && len(unsigned) == len(text)
}

// isPower tells the watts that hooks write (27.84W, 300W, 2kW) from PBS's sizes in words, which are whole numbers.
func isPower(text, suffix string) bool {
	switch suffix {
	case "W", "kW", "mW":
		return true
	}
	last := suffix[len(suffix)-1]
	return (last == 'w' || last == 'W') && strings.Contains(text, ".")
}

func sizeScale(suffix string) (float64, bool) {
	scale := 1.0
	if power := strings.IndexByte("kmgtp", suffix[0]); power >= 0 {
		scale = math.Ldexp(1, 10*(power+1))
		suffix = suffix[1:]
	}
	if suffix == "w" {
		return scale * 8, true
	}
	return scale, suffix == "" || suffix == "b"
}

func duration(text string) (seconds float64, ok bool) {
	parts := 0
	for part := range strings.SplitSeq(text, ":") {
		n, ok := decimal(part)
		parts++
		if !ok || parts > 3 {
			return 0, false
		}
		seconds = seconds*60 + n
	}
	return seconds, true
}

// decimal takes digits and a point, and so not nan, 1e5 or 0x10.
func decimal(text string) (float64, bool) {
	if n, isPlain := job.Digits(text); isPlain {
		return float64(n), true
	}
	if text == "" || len(text) > mostDigits || numberLength(text) < len(text) {
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}

// amountOf is 0 for a text that is not a quantity, or is a negative one.
func amountOf(text string) float64 {
	if value, _, ok := Quantity(text); ok {
		return max(value, 0)
	}
	if numberLength(text) > mostDigits {
		return tooMuch // and not 0, which would make the run free
	}
	return 0
}

func valueOf(text string) job.Value {
	amount, unit, ok := Quantity(text)
	if !ok {
		return job.Value{Kind: job.Text, Text: text}
	}
	kinds := [...]job.ValueKind{Count: job.Count, Bytes: job.Bytes, Seconds: job.Seconds}
	return job.Value{Kind: kinds[unit], Text: text, Amount: amount}
}

func numberLength(text string) (n int) {
	for n < len(text) && (isDigit(text[n]) || text[n] == '.') {
		n++
	}
	return n
}
