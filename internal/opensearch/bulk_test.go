package opensearch_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// serving creates the source's index, and returns its alias.
func serving(t *testing.T, s *opensearchtest.Server) string {
	t.Helper()
	_, err := s.Client.CreateServing(t.Context(), s.Source)
	testenv.Must(t, err)
	return opensearch.Alias(s.Source)
}

func run(id, text string) wire.Document { return wire.Document{RunID: id, JSON: []byte(text)} }

func runs(n int) (documents []wire.Document) {
	for i := range n {
		documents = append(documents, run(fmt.Sprint(i), `{"cost":1}`))
	}
	return documents
}

func write(t *testing.T, s *opensearchtest.Server, documents ...wire.Document) []opensearch.Refusal {
	t.Helper()
	refusals, err := s.Client.Write(t.Context(), opensearch.Alias(s.Source), documents, opensearch.WriteOptions{})
	testenv.Must(t, err)
	return refusals
}

func TestOnlyADocumentFromTheLogReplacesARunAndOnlyIfAskedTo(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		write(t, s, run("a", `{"cost":1}`), run(`b"`, `{"cost":1}`))
		again := []wire.Document{run("a", `{"cost":2}`), {RunID: `b"`, JSON: []byte(`{"cost":2}`), Adopted: true}}
		testenv.Equal(t, "refusals of repeats", len(write(t, s, again...)), 0)
		testenv.Equal(t, "after a repeat", s.Documents(alias), map[string]string{"a": `{"cost":1}`, `b"`: `{"cost":1}`})

		_, err := s.Client.Write(t.Context(), alias, again, opensearch.WriteOptions{LogWins: true})
		testenv.Must(t, err)
		testenv.Equal(t, "after LogWins", s.Documents(alias), map[string]string{"a": `{"cost":2}`, `b"`: `{"cost":1}`})
	})
}

func TestTheHighestRevisionStandsWhateverTheOrderOfTheWrites(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		want := map[string]string{}
		for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2, 2}, {0, 2, 1}} {
			id := fmt.Sprint(order)
			var documents []wire.Document
			for _, revision := range order {
				text := fmt.Appendf(nil, `{"cost":%d}`, revision)
				documents = append(documents, wire.Document{RunID: id, JSON: text, Revision: revision})
			}
			testenv.Equal(t, "refusals of "+id, len(write(t, s, documents...)), 0)
			want[id] = `{"cost":2}`
		}
		testenv.Equal(t, "documents", s.Documents(alias), want)
	})
}

func TestADocumentThatDoesNotFitTheMappingIsRefusedAlone(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		refusals := write(t, s, run("a", `{}`), run("odd", `{"cost":"much"}`), run("b", `{}`))
		testenv.Equal(t, "documents", s.Documents(alias), map[string]string{"a": `{}`, "b": `{}`})
		if len(refusals) != 1 || refusals[0].Document.RunID != "odd" {
			t.Fatalf("refused %v", refusals)
		}
		testenv.Contains(t, refusals[0].Reason.Error(), "OpenSearch answered 400 mapper_parsing_exception")
	})
}

func TestAWriteToAnAliasThatIsGoneCreatesNoIndex(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		_, err := s.Client.Write(t.Context(), opensearch.Alias(s.Source), runs(1), opensearch.WriteOptions{})
		testenv.Equal(t, "not found", opensearch.IsNotFound(err), true)
		testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{})
	})
}

func TestABlockedIndexIsWaitedFor(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		testenv.Must(t, s.Client.BlockWrites(t.Context(), alias))
		s.Once("_bulk", func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
			backend.ServeHTTP(w, r)
			testenv.Equal(t, "documents while blocked", len(s.Documents(alias)), 0)
			testenv.Equal(t, "allowing writes", s.Client.AllowWrites(t.Context(), alias), nil)
		})
		testenv.Equal(t, "refusals", len(write(t, s, runs(3)...)), 0)
		testenv.Equal(t, "documents", len(s.Documents(alias)), 3)
	})
}

func TestAFailureThatIsNotTheDocumentsFaultIsRetriedForThatDocumentAlone(t *testing.T) {
	t.Parallel()
	for _, failure := range []string{
		`"status":429,"error":{"type":"rejected_execution_exception"}`,
		`"status":400,"error":{"type":"index_closed_exception"}`,
	} {
		s := opensearchtest.Start(t)
		alias := serving(t, s)
		s.Once("_bulk", opensearchtest.Answer(200, `{"items":[{"create":{"status":201}},{"create":{`+failure+`}}]}`))
		testenv.Equal(t, "refusals", len(write(t, s, runs(2)...)), 0)
		testenv.Equal(t, "what was sent again", s.Documents(alias), map[string]string{"1": `{"cost":1}`})
	}
}

func TestAnAliasWithNoWriteIndexFailsTheWriteAndRefusesNothing(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	item := `{"create":{"status":400,"error":{"reason":"no write index is defined"}}}`
	s.Once("_bulk", opensearchtest.Answer(200, `{"items":[`+item+`]}`))
	refusals, err := s.Client.Write(t.Context(), serving(t, s), runs(1), opensearch.WriteOptions{})
	testenv.Contains(t, fmt.Sprint(err), "no write index")
	testenv.Equal(t, "refusals", len(refusals), 0)
}

func TestAnAnswerThatLacksAResultIsNoSuccess(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	alias := serving(t, s)
	s.Once("_bulk", opensearchtest.Answer(200, `{"items":[{"create":{"status":201}}]}`))
	write(t, s, runs(2)...)
	testenv.Equal(t, "documents", len(s.Documents(alias)), 2)
}

func limitBodies(s *opensearchtest.Server, bytes int64, status int) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if r.ContentLength > bytes {
			opensearchtest.Answer(status, "")(w, r, backend)
		} else {
			backend.ServeHTTP(w, r)
		}
	})
}

func TestABodyThatIsTooLargeIsSplit(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusRequestEntityTooLarge, http.StatusTooManyRequests} {
		s := opensearchtest.Start(t)
		alias := serving(t, s)
		limitBodies(s, 200, status)
		testenv.Equal(t, "refusals", len(write(t, s, runs(9)...)), 0)
		testenv.Equal(t, "documents", len(s.Documents(alias)), 9)
	}
}

func TestADocumentThatIsTooLargeByItselfIsRefused(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	alias := serving(t, s)
	limitBodies(s, 200, http.StatusRequestEntityTooLarge)
	refusals := write(t, s, run("a", `{}`), run("huge", `{"a":"`+strings.Repeat("x", 200)+`"}`), run("b", `{}`))
	testenv.Equal(t, "refusals", len(refusals), 1)
	testenv.Equal(t, "documents", s.Documents(alias), map[string]string{"a": `{}`, "b": `{}`})
}

func TestALargeBatchGoesInSeveralRequestsOfWhichOneRefreshes(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	alias := serving(t, s)
	var requests, refreshes atomic.Int64
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		requests.Add(1)
		if r.URL.Query().Has("refresh") {
			refreshes.Add(1)
		}
		backend.ServeHTTP(w, r)
	})
	_, err := s.Client.Write(t.Context(), alias, runs(2001), opensearch.WriteOptions{Refresh: true})
	testenv.Must(t, err)
	testenv.Equal(t, "requests and refreshes", []int64{requests.Load(), refreshes.Load()}, []int64{3, 1})
	testenv.Equal(t, "documents", len(s.Documents(alias)), 2001)
}

func TestARunPastTheLimitOfFieldsIsStoredWholeAndLaterNamesAreMappedAgain(t *testing.T) {
	t.Parallel()
	opensearchtest.Both(t, func(t *testing.T, s *opensearchtest.Server) {
		alias := serving(t, s)
		var fields []string
		for i := range 2501 {
			fields = append(fields, fmt.Sprintf(`"r%d":1`, i))
		}
		wide := "{" + strings.Join(fields, ",") + "}"
		testenv.Equal(t, "refusals", len(write(t, s, run("wide", wide))), 0)
		testenv.Equal(t, "documents", s.Documents(alias), map[string]string{"wide": wide})

		raw := `{"create":{"_id":"raw"}}` + "\n" + wide + "\n"
		testenv.Contains(t, string(s.Do(http.MethodPost, "/"+alias+"/_bulk", raw)), "Limit of total fields")
	})
}
