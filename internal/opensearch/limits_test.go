package opensearch_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// These answers were recorded from OpenSearch 2.19.1. "make test-managed" meets the limits themselves.
const (
	unevenCopies = `{"error":{"type":"validation_exception","reason":"Validation Failed: 1: ` +
		`expected max cap on auto expand to be a multiple of total awareness attributes [3];"},"status":400}`
	tooFrequent = `{"error":{"type":"illegal_argument_exception","reason":"invalid index.refresh_interval [500ms]: ` +
		`cannot be smaller than cluster.minimum.index.refresh_interval [5s]"},"status":400}`
)

// refuse gives the requests whose body matches a pattern that pattern's answer.
func refuse(s *opensearchtest.Server, answers map[string]string) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		body, _ := io.ReadAll(r.Body) // a part of one fails in the backend
		r.Body = io.NopCloser(bytes.NewReader(body))
		for pattern, answer := range answers {
			if regexp.MustCompile(pattern).Match(body) {
				opensearchtest.Answer(http.StatusBadRequest, answer)(w, r, backend)
				return
			}
		}
		backend.ServeHTTP(w, r)
	})
}

func TestEachIndexGetsTheFirstSettingsThatTheClusterTakes(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	refuse(s, map[string]string{`"0-1"`: unevenCopies, `"(500ms|1s|2s)"`: tooFrequent})
	settings := func(index string) string { return string(s.Do(http.MethodGet, "/"+index+"/_settings", "")) }

	live, err := s.Client.CreateServing(t.Context(), s.Source)
	testenv.Must(t, err)
	testenv.Contains(t, settings(live), `"auto_expand_replicas":"0-2"`, `"refresh_interval":"5s"`)
	rebuilt := building(t, s, live)
	testenv.Contains(t, settings(rebuilt), `"auto_expand_replicas":"0-2"`, `"refresh_interval":"-1"`)
	testenv.Must(t, s.Client.StartRefreshing(t.Context(), rebuilt))
	testenv.Contains(t, settings(rebuilt), `"refresh_interval":"5s"`)
	testenv.Must(t, s.Client.PrepareLeases(t.Context()))
	testenv.Contains(t, settings("qstream_replays"), `"auto_expand_replicas":"0-2"`)
}

func TestALimitThatNoValueMeetsIsNamed(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	refuse(s, map[string]string{"refresh_interval": tooFrequent})
	_, err := s.Client.CreateBuilding(t.Context(), s.Source)
	testenv.Contains(t, fmt.Sprint(err), "no refresh_interval up to 1h", "cluster.minimum.index.refresh_interval")
}
