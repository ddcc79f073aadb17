package page

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// The acceptance tests look at the page in a browser.

func ask(p *Page, method, target string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, target, nil)
	response := httptest.NewRecorder()
	p.ServeHTTP(response, request)
	return response
}

func TestThePageIsReadOnlyAndLoadsNothingFromElsewhere(t *testing.T) {
	p := New(Options{})
	response := ask(p, http.MethodGet, "/")
	testenv.Contains(t, response.Body.String(), "page.js")
	testenv.Contains(t, response.Header().Get("Content-Security-Policy"),
		"default-src 'none'; script-src 'self';", "require-trusted-types-for 'script'")
	for _, path := range []string{"/state.json", "/api/v1/jobs"} {
		testenv.Equal(t, "a POST to "+path, ask(p, http.MethodPost, path).Code, http.StatusMethodNotAllowed)
	}
}
