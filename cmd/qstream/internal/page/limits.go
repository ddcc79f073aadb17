package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// longestText bounds what the page keeps of a name, whose length is up to users.
const longestText = 200

// longestProblem leaves room for a remedy.
const longestProblem = 1000

func clip(text string) string { return clipTo(longestText, text) }

func clipTo(longest int, text string) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// largestFirst returns a map's keys by falling value, and in a stable order among equals.
func largestFirst[V any](values map[string]V, compare func(a, b V) int) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(compare(values[b], values[a]), cmp.Compare(a, b))
	})
}
