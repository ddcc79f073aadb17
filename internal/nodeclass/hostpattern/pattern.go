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
	ranges []numbers
}

// numbers is a range, padded with zeros to the width of its lower end.
type numbers struct {
	low, high uint64
	width     int
}

// Parse reads a pattern. Letter case does not count.
func Parse(text string) (Pattern, error) {
	tokens, err := tokenize(strings.ToLower(text))
	if err != nil {
		return Pattern{}, fmt.Errorf("%q is not a host pattern: %w", text, err)
	}
	p := Pattern{whole: tokens}
	if dot := slices.IndexFunc(tokens, func(t token) bool { return t.char == '.' }); dot >= 0 {
		p.hasDomain = true
		// *.gpu.example.org says nothing of short names, and must not match them all.
		if slices.ContainsFunc(tokens[:dot], func(t token) bool { return t.char != '*' && t.char != '?' }) {
			p.short = tokens[:dot]
		}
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
			tokens, text = append(tokens, token{ranges: ranges}), rest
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

func parseRanges(list string) (ranges []numbers, err error) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.ParseUint(from, 10, 64)
		high, highErr := strconv.ParseUint(to, 10, 64)
		r := numbers{low: low, high: high, width: len(from)}
		switch {
		case lowErr != nil || highErr != nil:
			return nil, errors.New("brackets hold numbers and ranges, such as [001-018,020]")
		case low > high:
			return nil, fmt.Errorf("the range %s runs backwards", item)
		case !r.contain(to):
			return nil, fmt.Errorf("pad both ends of the range %s to the same width", item)
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

func (r numbers) contain(text string) bool {
	n, err := strconv.ParseUint(text, 10, 64)
	return err == nil && r.low <= n && n <= r.high && len(text) == max(r.width, len(strconv.FormatUint(n, 10)))
}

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

func match(tokens []token, name string) bool {
	for i, t := range tokens {
		switch {
		case t.char == '*':
			for skip := range len(name) + 1 {
				if match(tokens[i+1:], name[skip:]) {
					return true
				}
			}
			return false
		case t.ranges != nil:
			// The number takes every digit, so that n[1-2]* does not match n10.
			length := len(name) - len(strings.TrimLeft(name, digits))
			shortest := length
			if i+1 < len(tokens) && tokens[i+1].isNumeric() {
				shortest = 1
			}
			for n := shortest; n <= length; n++ {
				if slices.ContainsFunc(t.ranges, func(r numbers) bool { return r.contain(name[:n]) }) && match(tokens[i+1:], name[n:]) {
					return true
				}
			}
			return false
		case name == "" || t.char != '?' && t.char != name[0]:
			return false
		}
		name = name[1:]
	}
	return name == ""
}

func (t token) isNumeric() bool { return t.ranges != nil || strings.IndexByte(digits, t.char) >= 0 }
