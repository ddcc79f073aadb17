package recent_test

import (
	"bytes"
	"encoding/gob"
	"testing"

	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAKeyOutlastsSizeOthersButNotTwiceAsMany(t *testing.T) {
	const size = 4
	var set recent.Set[int]
	for key := range 10 * size {
		testenv.Equal(t, "before it is added", set.Has(key), false)
		set.Add(key, size)
		testenv.Equal(t, "the latest", set.Has(key), true)
		testenv.Equal(t, "size keys back", set.Has(key-size), key >= size)
		testenv.Equal(t, "twice as many back", set.Has(key-2*size), false)
	}
}

func TestASetIsRestoredFromTheFieldsThatCheckpointsHave(t *testing.T) {
	stored := struct{ New, Old map[string]bool }{New: map[string]bool{"b": true}, Old: map[string]bool{"a": true}}
	var checkpoint bytes.Buffer
	testenv.Must(t, gob.NewEncoder(&checkpoint).Encode(stored))
	var set recent.Set[string]
	testenv.Must(t, gob.NewDecoder(&checkpoint).Decode(&set))
	testenv.Equal(t, "a, b and c", []bool{set.Has("a"), set.Has("b"), set.Has("c")}, []bool{true, true, false})
}
