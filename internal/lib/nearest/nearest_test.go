package nearest

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheNearestTakesTheFewestEdits(t *testing.T) {
	for wanted, want := range map[string]string{
		"usr":   "user",
		"QUEUE": "queue",
		"use":   "used", // as near as user, and before it in the alphabet
		"x":     "used", // and not the empty name
	} {
		search := Search{Wanted: wanted}
		search.Offer("user", "", "queue")
		search.Offer("used", "QUEUED")
		testenv.Equal(t, wanted, search.Nearest, want)
	}
}
