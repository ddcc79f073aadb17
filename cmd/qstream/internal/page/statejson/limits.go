package statejson

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
)

// longestText bounds what the route keeps of a name, whose length is up to users.
const longestText = 200

func clip(text string) string { return table.Clip(text, longestText) }

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// largestFirst returns a map's keys by falling value, and in a stable order among equals.
func largestFirst[V any](values map[string]V, compare func(a, b V) int) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(compare(values[b], values[a]), cmp.Compare(a, b))
	})
}
