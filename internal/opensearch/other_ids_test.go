package opensearch_test

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestARunIsKeptUnderOneOfItsIDs(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		for _, id := range []string{"guessed", "ended", "kept"} {
			s.Put(alias, id, `{}`)
		}
		empty := []byte(`{}`)
		refusals, err := s.Client.WriteOnce(t.Context(), alias, []wire.Document{
			{RunID: "end", JSON: empty, Replaces: "guessed"},
			{RunID: "new end", JSON: empty, Replaces: "absent"},
			{RunID: "guess", JSON: empty, YieldsTo: "ended"},
			{RunID: "new guess", JSON: empty, YieldsTo: "absent"},
			{RunID: "refused", JSON: []byte(`{"cost":"much"}`), Replaces: "kept"},
			{RunID: "first", JSON: empty, Replaces: "second"},
			{RunID: "second", JSON: empty, Replaces: "first"},
		})
		testenv.Must(t, err)
		testenv.Equal(t, "refusals", len(refusals), 1)
		testenv.Equal(t, "documents", s.Documents(alias), map[string]string{
			"end": `{}`, "new end": `{}`, "ended": `{}`, "new guess": `{}`, "kept": `{}`, "second": `{}`,
		})
	})
}
