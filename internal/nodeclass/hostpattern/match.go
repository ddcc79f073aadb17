package hostpattern

import (
	"slices"
	"strings"
)

// match follows all the ways of matching at once, as the places in the name at which the tokens so far can end.
// So its work is the product of the two lengths. Trying one way after another doubles it with each * or range.
func match(tokens []token, name string) bool {
	places := make([]int, 1, 64) // in order, each once; for most names they need no allocation
	for i, t := range tokens {
		switch {
		case t.char == '*':
			places = afterAnything(places, name)
		case t.ranges != nil:
			digitsFollow := i+1 < len(tokens) && tokens[i+1].isNumeric()
			places = t.afterNumber(places, name, digitsFollow)
		default:
			places = t.afterByte(places, name)
		}
		if len(places) == 0 {
			return false
		}
	}
	return places[len(places)-1] == len(name)
}

// afterAnything and afterByte overwrite the places that they are given.
func afterAnything(places []int, name string) []int {
	next := places[:0]
	for place := places[0]; place <= len(name); place++ {
		next = append(next, place)
	}
	return next
}

func (t token) afterByte(places []int, name string) []int {
	next := places[:0]
	for _, place := range places {
		if place < len(name) && (t.char == '?' || t.char == name[place]) {
			next = append(next, place+1)
		}
	}
	return next
}

// afterNumber lets a number take every digit, so that n[1-2]* does not match n10. Only if the pattern itself
// goes on with digits, as n[1-2][01-04] does, does each way of dividing them count.
func (t token) afterNumber(places []int, name string, digitsFollow bool) (next []int) {
	for _, start := range places {
		for end := start + 1; end <= start+t.maxDigits && isDigitAt(name, end-1); end++ {
			canEnd := digitsFollow || !isDigitAt(name, end)
			if canEnd && t.hasNumber(name[start:end]) {
				next = append(next, end)
			}
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func (t token) hasNumber(text string) bool {
	return slices.ContainsFunc(t.ranges, func(r numberRange) bool { return r.contains(text) })
}

func (t token) isNumeric() bool { return t.ranges != nil || isDigit(t.char) }

func isDigitAt(name string, i int) bool { return i < len(name) && isDigit(name[i]) }

func isDigit(char byte) bool { return strings.IndexByte(digits, char) >= 0 }
