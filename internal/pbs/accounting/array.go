package accounting

import (
	"slices"
	"strconv"
	"strings"
)

// indexRange is one item of an array's indices.
type indexRange struct{ from, to, step int64 }

// ArraySize counts the indices in a list such as 1-10, 0-8:4 or 3-4,7. A cap, as in 1-10%2, does not change it.
func ArraySize(indices string) (size int) {
	for _, r := range rangesOf(indices) {
		size += int((r.to-r.from)/r.step) + 1
	}
	return size
}

// ArrayHas reports whether such a list has an index.
func ArrayHas(indices string, index int64) bool {
	return slices.ContainsFunc(rangesOf(indices), func(r indexRange) bool {
		return r.from <= index && index <= r.to && (index-r.from)%r.step == 0
	})
}

// rangesOf leaves out the items that are none.
func rangesOf(indices string) (ranges []indexRange) {
	if indices == "" {
		return nil
	}
	indices, _, _ = strings.Cut(indices, "%")
	for item := range strings.SplitSeq(indices, ",") {
		span, stepText, _ := strings.Cut(item, ":")
		fromText, toText, isRange := strings.Cut(span, "-")
		if !isRange {
			toText = fromText
		}
		from, fromErr := strconv.ParseInt(fromText, 10, 32)
		to, toErr := strconv.ParseInt(toText, 10, 32)
		step, _ := strconv.ParseInt(stepText, 10, 32) // one that is no number is taken for 1
		if fromErr == nil && toErr == nil && from <= to {
			ranges = append(ranges, indexRange{from, to, max(step, 1)})
		}
	}
	return ranges
}
