package wire

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// settled names what a settler passes on before Finish, and in all.
func settled(documents ...Document) (early, all []string) {
	settler := NewSettler(func(d Document) { all = append(all, d.RunID+string(d.JSON)) })
	for _, document := range documents {
		settler.Add(document)
	}
	early = slices.Clone(all)
	settler.Finish()
	return early, all
}

func TestEachRunIsPassedOnOnceAsTheIndexWouldKeepIt(t *testing.T) {
	guess := Document{RunID: "a", JSON: []byte(" guess"), Provisional: true}
	correction := Document{RunID: "a", JSON: []byte(" correction"), Revision: 1}
	adopted := Document{RunID: "a", JSON: []byte(" adopted"), Adopted: true}
	a := Document{RunID: "a"}
	b := Document{RunID: "b"}
	for name, c := range map[string]struct {
		documents  []Document
		early, all []string
	}{
		"a repeat":          {[]Document{a, b, a}, []string{"a", "b"}, []string{"a", "b"}},
		"a guess":           {[]Document{guess, b, guess}, nil, []string{"a guess", "b"}},
		"a correction":      {[]Document{guess, b, correction, guess}, []string{"b", "a correction"}, nil},
		"a settled guess":   {[]Document{guess, {RunID: "b", Settles: []string{"a"}}}, []string{"a guess", "b"}, nil},
		"adopted":           {[]Document{adopted, b}, nil, []string{"a adopted", "b"}},
		"adopted, then log": {[]Document{adopted, guess}, nil, []string{"a guess"}},
		"log, then adopted": {[]Document{guess, adopted}, nil, []string{"a guess"}},
	} {
		if c.all == nil {
			c.all = c.early
		}
		early, all := settled(c.documents...)
		testenv.Equal(t, name+", before the end", early, c.early)
		testenv.Equal(t, name, all, c.all)
	}
}

func TestALongDoubtHoldsUpNoOtherRun(t *testing.T) {
	var documents []Document
	for _, runID := range []string{"stays", "corrected", "settled"} {
		documents = append(documents, Document{RunID: runID, Provisional: true})
	}
	for i := range lineLength {
		documents = append(documents, Document{RunID: strconv.Itoa(i)})
	}
	correction := Document{RunID: "corrected", JSON: []byte("!"), Revision: 1, Settles: []string{"settled"}}
	documents = append(documents, correction)
	early, all := settled(documents...)
	testenv.Equal(t, "the first", early[0], "0")
	testenv.Equal(t, "the last before the end", early[lineLength:], []string{"settled", "corrected!"})
	testenv.Equal(t, "at the end", fmt.Sprint(all[len(early):]), "[stays]")
}
