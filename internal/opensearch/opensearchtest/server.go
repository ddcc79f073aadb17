// Package opensearchtest gives a test an OpenSearch whose answers it can tamper with. That is a stand-in in the
// test's own process, or the real one: Both runs a test on each, which holds the stand-in to the truth.
package opensearchtest

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Server is the OpenSearch of one test.
type Server struct {
	Config config.OpenSearch
	// Source is the test's own. Name other indices after its cluster too, and they end with the test.
	Source job.Source
	// Client is connected through Config.
	Client *opensearch.Client

	t           testing.TB
	backend     http.Handler
	interceptor atomic.Pointer[Interceptor]
}

// Interceptor answers a request, or passes it on to OpenSearch.
type Interceptor func(w http.ResponseWriter, r *http.Request, backend http.Handler)

// Start returns a stand-in.
func Start(t testing.TB) *Server { return serve(t, newStandIn(), testenv.Name(t)) }

// Both runs a test on a stand-in and, except under -short, on the real OpenSearch.
func Both(t *testing.T, test func(t *testing.T, s *Server)) {
	t.Run("stand-in", func(t *testing.T) {
		t.Parallel()
		test(t, Start(t))
	})
	if testing.Short() {
		return
	}
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		target, err := url.Parse(testenv.OpenSearch(t))
		testenv.Must(t, err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusBadGateway)
		}
		test(t, serve(t, proxy, testenv.Cluster(t)))
	})
}

func serve(t testing.TB, backend http.Handler, cluster string) *Server {
	t.Helper()
	s := &Server{Source: job.Source{Cluster: cluster, Scheduler: "openpbs-default"}, t: t, backend: backend}
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) { backend.ServeHTTP(w, r) })
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*s.interceptor.Load())(w, r, backend)
	}))
	t.Cleanup(front.Close)
	s.Config = config.OpenSearch{URL: front.URL}

	client, err := opensearch.Connect(t.Context(), s.Config, slog.New(slog.DiscardHandler), &health.Registry{}, false)
	testenv.Must(t, err)
	t.Cleanup(client.Close)
	s.Client = client
	return s
}

// Intercept puts a function before OpenSearch, in place of the last one. The methods of Server go round it.
func (s *Server) Intercept(interceptor Interceptor) { s.interceptor.Store(&interceptor) }

// Once intercepts the first request whose path contains part.
func (s *Server) Once(part string, interceptor Interceptor) {
	var done atomic.Bool
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if strings.Contains(r.URL.Path, part) && !done.Swap(true) {
			interceptor(w, r, backend)
		} else {
			backend.ServeHTTP(w, r)
		}
	})
}

// LoseAnswer lets a request take effect, and then answers as a proxy that has lost its connection.
func LoseAnswer(w http.ResponseWriter, r *http.Request, backend http.Handler) {
	backend.ServeHTTP(httptest.NewRecorder(), r)
	w.WriteHeader(http.StatusBadGateway)
}

// Answer gives this answer in OpenSearch's place.
func Answer(status int, body string) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body) // or the client may see a broken connection, and not the answer
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // a client that has gone needs none
	}
}

// Do makes a request that must succeed, and returns its answer.
func (s *Server) Do(method, path, body string) []byte {
	s.t.Helper()
	answer := s.try(method, path, body)
	if answer.Code >= http.StatusMultipleChoices {
		s.t.Errorf("%s %s: %d %s", method, path, answer.Code, answer.Body)
	}
	return answer.Body.Bytes()
}

func (s *Server) try(method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	s.backend.ServeHTTP(answer, request)
	return answer
}

// Put stores a searchable document as somebody else would. It creates the index if there is none.
func (s *Server) Put(index, id, document string) {
	s.t.Helper()
	s.Do(http.MethodPut, "/"+index+"/_doc/"+id+"?refresh=true", document)
}

// Documents returns, by id, what has been written to an index, an alias or a pattern. One that is absent has none.
func (s *Server) Documents(index string) map[string]string {
	s.t.Helper()
	documents := map[string]string{}
	if s.try(http.MethodPost, "/"+index+"/_refresh", "").Code != http.StatusOK {
		return documents
	}
	var found struct {
		Hits struct{ Hits []opensearch.Hit }
	}
	answer := s.try(http.MethodPost, "/"+index+"/_search", `{"size":10000}`)
	testenv.Must(s.t, json.Unmarshal(answer.Body.Bytes(), &found))
	for _, hit := range found.Hits.Hits {
		documents[hit.ID] = string(hit.Source)
	}
	return documents
}

// Catalog surveys the test's source.
func (s *Server) Catalog() opensearch.Catalog {
	s.t.Helper()
	catalog, err := s.Client.Survey(s.t.Context(), s.Source)
	testenv.Must(s.t, err)
	return catalog
}
