package opensearch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func connect(t *testing.T, cfg config.OpenSearch) error {
	t.Helper()
	client, err := opensearch.Connect(t.Context(), cfg, slog.New(slog.DiscardHandler), &health.Registry{}, false)
	if err == nil {
		client.Close()
	}
	return err
}

func TestAnAnswerThatWaitingDoesNotMendComesWithItsRemedy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, "Unauthorized", "refused this user; check the username and password"},
		{403, `{"error":{"type":"denied","reason":"no"}}`, "rights (OpenSearch answered 403 denied no)"},
		{200, "<html>Dashboards</html>", "is this the URL of Dashboards?"},
		{400, "<p>bad\n\n request</p>", "OpenSearch answered 400  <p>bad request</p>"},
	} {
		s := opensearchtest.Start(t)
		s.Intercept(opensearchtest.Answer(c.status, c.body))
		testenv.Contains(t, fmt.Sprint(connect(t, s.Config)), c.want)
		testenv.Contains(t, fmt.Sprint(s.Client.Refresh(t.Context(), "any")), c.want)
	}
}

func TestAMistakeAboutTLSIsNamed(t *testing.T) {
	t.Parallel()
	plain := opensearchtest.Start(t).Config
	plain.URL = strings.Replace(plain.URL, "http:", "https:", 1)
	testenv.Contains(t, fmt.Sprint(connect(t, plain)), "does not speak TLS; begin the URL with http://")

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	testenv.Contains(t, fmt.Sprint(connect(t, config.OpenSearch{URL: untrusted.URL})), "opensearch.tls.ca_file")
}

func TestNoURLIsAnInvalidSetting(t *testing.T) {
	t.Parallel()
	testenv.Equal(t, "invalid", errors.Is(connect(t, config.OpenSearch{}), config.ErrInvalid), true)
}

func TestRequestsCarryThePasswordOrTheSignature(t *testing.T) {
	s := opensearchtest.Start(t)
	kafkatest.FixAWSCredentials(t)
	seen := make(chan string, 1)
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		seen <- r.Header.Get("Authorization")
		backend.ServeHTTP(w, r)
	})
	testenv.Must(t, connect(t, config.OpenSearch{URL: s.Config.URL, Username: "Aladdin", Password: "open sesame"}))
	testenv.Equal(t, "the example of RFC 7617", <-seen, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==")

	testenv.Must(t, connect(t, config.OpenSearch{URL: s.Config.URL, AWSRegion: "eu-west-1"}))
	testenv.Contains(t, <-seen, "AWS4-HMAC-SHA256 Credential=AKIDTEST/", "/eu-west-1/es/aws4_request")
}

func TestAnOutageIsOutlastedAndShowsInHealthMeanwhile(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	s.Put("index", "1", `{"user":"ada"}`)
	s.Put("index", "2", `{"user":"bob"}`)
	status := &health.Registry{}
	client, err := opensearch.Connect(t.Context(), s.Config, slog.New(slog.DiscardHandler), status, true)
	testenv.Must(t, err)
	defer client.Close()

	failures := make(chan int, 2)
	failures <- http.StatusTooManyRequests
	failures <- http.StatusServiceUnavailable
	s.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if len(failures) > 0 {
			opensearchtest.Answer(<-failures, "")(w, r, backend)
			return
		}
		testenv.Contains(t, fmt.Sprint(status.All()["opensearch"]), "503")
		backend.ServeHTTP(w, r)
	})
	ofAda := opensearch.Object{"term": opensearch.Object{"user": opensearch.Object{"value": "ada"}}}
	count, err := client.Count(t.Context(), "index", ofAda)
	testenv.Must(t, err)
	testenv.Equal(t, "the count, for which the query was sent again", count, 1)
	testenv.Equal(t, "health", status.All()["opensearch"], nil)
}

func TestAStopEndsTheWaitForOpenSearch(t *testing.T) {
	t.Parallel()
	s := opensearchtest.Start(t)
	ctx, stop := context.WithCancel(t.Context())
	s.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		stop()
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	_, err := opensearch.Connect(ctx, s.Config, slog.New(slog.DiscardHandler), &health.Registry{}, false)
	testenv.Equal(t, "the error", err, context.Canceled)
}
