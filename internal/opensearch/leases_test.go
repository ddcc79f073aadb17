package opensearch_test

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestALeaseIsTakenOnlyFromItsLatestVersionAndReleasedOnlyByItsHolder(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := opensearch.Alias(s.Source)
		take := func(holder string, was opensearch.Lease) opensearch.Lease {
			lease, err := s.Client.TakeLease(t.Context(), alias, holder, was)
			testenv.Must(t, err)
			return lease
		}
		release := func(holder string) (free bool) {
			testenv.Must(t, s.Client.ReleaseLease(t.Context(), alias, holder))
			lease, err := s.Client.ReadLease(t.Context(), alias)
			testenv.Must(t, err)
			return lease.IsFree()
		}
		for range 2 {
			testenv.Must(t, s.Client.PrepareLeases(t.Context()))
		}
		s.Once("/_doc/", opensearchtest.LoseAnswer)
		first := take("ada", opensearch.Lease{})
		testenv.Equal(t, "the holder, though the answer was lost", first.Holder, "ada")
		testenv.Equal(t, "after a second taker", take("bob", opensearch.Lease{}), first)

		renewed := take("ada", first)
		testenv.Equal(t, "after a taker who saw an earlier version", take("bob", first), renewed)
		testenv.Equal(t, "the holder after one who saw the latest", take("bob", renewed).Holder, "bob")
		testenv.Equal(t, "free after the former holder's release", release("ada"), false)
		testenv.Equal(t, "free after the holder's", release("bob"), true)
	})
}
