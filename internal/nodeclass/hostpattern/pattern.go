// Package hostpattern matches host names against names, globs (gpu*) and ranges (n[001-018,020]).
//
// It stands apart from nodeclass so that the configuration can check its patterns as it loads.
package hostpattern

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	digits    = "0123456789"
	nameBytes = "abcdefghijklmnopqrstuvwxyz" + digits + "-_."
)

// Pattern is a parsed pattern. Ranges are never expanded, so their size costs nothing.
type Pattern struct {
	whole []token
	// short is the part before the first dot, for hosts given without their domain.
	short     []token
	hasDomain bool
}

// token is one byte of a name, a * or ?, or a list of ranges.
type token struct {
	char   byte
	ranges []numberRange
	// maxDigits is the length of the longest number in the ranges.
	maxDigits int
}

func rangesToken(ranges []numberRange) token {
	t := token{ranges: ranges}
	for _, r := range ranges {
		t.maxDigits = max(t.maxDigits, r.lengthOf(r.high))
	}
	return t
}

// numberRange is padded with zeros to the width of its lower end.
type numberRange struct {
	low, high uint64
	width     int
}

// Parse reads a pattern. Letter case does not count.
func Parse(text string) (Pattern, error) {
	tokens, err := tokenize(strings.ToLower(text))
	if err != nil {
		return Pattern{}, fmt.Errorf("%.200q is not a host pattern: %w", text, err)
	}
	p := Pattern{whole: tokens}
	dot := slices.IndexFunc(tokens, func(t token) bool { return t.char == '.' })
	if dot < 0 {
		return p, nil
	}
	p.hasDomain = true
	// *.gpu.example.org says nothing of short names, and must not match them all.
	if slices.ContainsFunc(tokens[:dot], func(t token) bool { return t.char != '*' && t.char != '?' }) {
		p.short = tokens[:dot]
	}
	return p, nil
}

func tokenize(text string) (tokens []token, err error) {
	if text == "" {
		return nil, errors.New("it is empty")
	}
	for text != "" {
		char := text[0]
		text = text[1:]
		switch {
		case char == '[':
			list, rest, closed := strings.Cut(text, "]")
			if !closed {
				return nil, errors.New("a [ is not closed; in a YAML list, put quotes round a pattern with brackets")
			}
			ranges, err := parseRanges(list)
			if err != nil {
				return nil, err
			}
			tokens = append(tokens, rangesToken(ranges))
			text = rest
		case char == ',' || char == ' ':
			return nil, errors.New("give each host or pattern as an item of its own")
		case strings.IndexByte(nameBytes+"*?", char) < 0:
			return nil, errors.New("use letters, digits, - _ . and the patterns *, ? and [001-018,020]")
		default:
			tokens = append(tokens, token{char: char})
		}
	}
	return tokens, nil
}

func parseRanges(list string) (ranges []numberRange, err error) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.ParseUint(from, 10, 64)
		high, highErr := strconv.ParseUint(to, 10, 64)
		r := numberRange{low: low, high: high, width: len(from)}
		switch {
		case errors.Is(lowErr, strconv.ErrRange) || errors.Is(highErr, strconv.ErrRange):
			return nil, errors.New("a number is too large; use * for any number")
		case lowErr != nil || highErr != nil:
			return nil, errors.New("brackets hold numbers and ranges, such as [001-018,020]")
		case low > high:
			return nil, fmt.Errorf("the range %s runs backwards", item)
		case !r.contains(to):
			return nil, fmt.Errorf("pad both ends of the range %s to the same width", item)
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

func (r numberRange) contains(text string) bool {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n < r.low || n > r.high {
		return false
	}
	return len(text) == r.lengthOf(n)
}

func (r numberRange) lengthOf(n uint64) int { return max(r.width, len(strconv.FormatUint(n, 10))) }

// Match reports whether the pattern names a host. Domains are compared only if both have one.
func (p Pattern) Match(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	short, _, hasDomain := strings.Cut(host, ".")
	switch {
	case host == "":
		return false
	case hasDomain == p.hasDomain:
		return match(p.whole, host)
	case p.hasDomain:
		return match(p.short, host)
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return match(p.whole, host) // an address has no short form
	}
	return match(p.whole, short)
}
