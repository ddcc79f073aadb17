package report

import (
	"context"
	"errors"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestARepeatCountsOnceAndACorrectionInPlaceOfTheGuess(t *testing.T) {
	r := New(Options{By: []string{"user"}})
	runs := newCounter(r)
	for _, run := range []wire.Document{
		{RunID: "1", JSON: []byte(`{"cost":1}`)},
		{RunID: "2", JSON: []byte(`{"cost":2}`), Provisional: true},
		{RunID: "1", JSON: []byte(`{"cost":4}`)},
		{RunID: "2", JSON: []byte(`{"cost":8}`), Revision: 1},
		{RunID: "3", JSON: []byte(`{"cost":16}`), Provisional: true},
	} {
		testenv.Must(t, runs.add(t.Context(), run))
	}
	testenv.Must(t, runs.finish())
	testenv.Equal(t, "runs", runs.runs, 3)
	testenv.Equal(t, "the cost", r.Total.Cost(), 1+8+16)
}

func TestSummingStopsWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := New(Options{By: []string{"user"}})
	err := newCounter(r).add(ctx, wire.Document{JSON: []byte(documents[0])})
	testenv.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	testenv.Equal(t, "runs", r.Total.Jobs, 0)
}
