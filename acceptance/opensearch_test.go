package acceptance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// This file reads OpenSearch with a plain client.

func (s *site) alias() string { return "edh_jobs_" + s.cluster + "_openpbs-default" }

func (s *site) trySearch(method, path, body string, result any) error {
	address := s.get("opensearch") + path
	request, err := http.NewRequestWithContext(context.Background(), method, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %.500s %w", method, path, response.Status, data, err)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(data, result)
}

func (s *site) search(method, path, body string, result any) {
	s.t.Helper()
	testenv.Must(s.t, s.trySearch(method, path, body, result))
}

// tryCount asks as a dashboard does, through the pattern.
func (s *site) tryCount(query string) (int, error) {
	var answer struct {
		Count  int
		Shards struct{ Failed int } `json:"_shards"`
	}
	err := s.trySearch(http.MethodPost, "/edh_jobs_*"+s.cluster+"*/_count", query, &answer)
	if answer.Shards.Failed > 0 {
		err = fmt.Errorf("%d shards failed", answer.Shards.Failed)
	}
	return answer.Count, err
}

func (s *site) count(query string) int {
	s.t.Helper()
	count, err := s.tryCount(query)
	testenv.Must(s.t, err)
	return count
}

func (s *site) awaitCount(want int) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint(want, " documents"), func() bool {
		count, _ := s.tryCount("")
		return count == want
	})
}

// term is a query for one value of a field.
func term(field, value string) string { return fmt.Sprintf(`{"query":{"term":{%q:%q}}}`, field, value) }

// proxy stands before OpenSearch, and answers a request itself if intercept does.
func (s *site) proxy(intercept func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	target, err := url.Parse(s.get("opensearch"))
	testenv.Must(s.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		w.WriteHeader(http.StatusBadGateway)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(server.Close)
	return server
}
