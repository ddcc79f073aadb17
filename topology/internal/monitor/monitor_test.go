package monitor

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func newOptions() Options {
	return Options{Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(), Health: &health.Registry{}}
}

// server is a monitor on a loopback port of its own.
type server struct {
	t       *testing.T
	address string
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// start also checks that the monitor stops, without an error, when the test's context ends.
func start(t *testing.T, options Options) server {
	t.Helper()
	listener := listen(t)
	stopped := make(chan error)
	go func() { stopped <- serve(t.Context(), listener, options) }()
	t.Cleanup(func() { testenv.Must(t, <-stopped) })
	return server{t, listener.Addr().String()}
}

// ask returns the status and the body, with a blank between them.
func (s server) ask(method, host, path string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, nil)
	testenv.Must(s.t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	testenv.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testenv.Must(s.t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func (s server) get(path string) string {
	s.t.Helper()
	return s.ask(http.MethodGet, s.address, path)
}

func TestReadinessFollowsTheStagesAndLivenessDoesNot(t *testing.T) {
	t.Parallel()
	options := newOptions()
	s := start(t, options)
	testenv.Equal(t, "before any report", s.get("/readyz"), "503 starting\n")

	options.Health.Set("process", nil)
	options.Health.Set("kafka", errors.New("no broker answers"))
	testenv.Equal(t, "in an outage", s.get("/readyz"), "503 kafka: no broker answers\nprocess: ok\n")
	testenv.Equal(t, "liveness in an outage", s.get("/healthz"), "200 ok\n")
	testenv.Contains(t, s.get("/metrics"),
		`qstream_stage_ready{stage="kafka"} 0`, `qstream_stage_ready{stage="process"} 1`)

	options.Health.Set("kafka", nil)
	testenv.Equal(t, "after it", s.get("/readyz"), "200 kafka: ok\nprocess: ok\n")
}

func TestMetricsAreTheStagesAndTheProcesssEvenIfOneFails(t *testing.T) {
	t.Parallel()
	lines := prometheus.NewCounter(prometheus.CounterOpts{Name: "lines_total"})
	lines.Add(7)
	registry := prometheus.NewRegistry()
	registry.MustRegister(lines)
	registry.MustRegister(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		metrics <- prometheus.NewInvalidMetric(prometheus.NewDesc("broken", "", nil, nil), errors.New("broken"))
	}))
	options := newOptions()
	options.Metrics = registry
	testenv.Contains(t, start(t, options).get("/metrics"), "\nlines_total 7\n", "go_goroutines", "process_open_fds")
}

func TestThePageGetsTheOtherPathsAndOnlyForReading(t *testing.T) {
	t.Parallel()
	options := newOptions()
	testenv.Contains(t, start(t, options).get("/"), "404 ")

	options.Page = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "page", r.URL.Path) })
	s := start(t, options)
	testenv.Equal(t, "a path of the page", s.get("/spend"), "200 page/spend")
	testenv.Equal(t, "a path of the monitor", s.get("/healthz"), "200 ok\n")
	testenv.Contains(t, s.ask(http.MethodPost, s.address, "/spend"), "405 ")
}

func TestOnLoopbackOnlyLocalNamesAreAnswered(t *testing.T) {
	t.Parallel()
	options := newOptions()
	options.Address = "head.test:8470"
	s := start(t, options)
	for host, status := range map[string]string{
		"localhost":           "200",
		"LocalHost:8470":      "200",
		"127.0.0.1:8470":      "200",
		"[::1]":               "200",
		"HEAD.test:8470":      "200",
		"other.test":          "403",
		"localhost.test:8470": "403",
	} {
		testenv.Equal(t, host, s.ask(http.MethodGet, host, "/healthz")[:3], status)
	}
}

func TestAnAddressInUseNamesTheFlag(t *testing.T) {
	t.Parallel()
	options := newOptions()
	options.Address = listen(t).Addr().String()
	testenv.Contains(t, fmt.Sprint(Serve(t.Context(), options)), options.Address, "--listen HOST:PORT")
}

func TestAListenerThatBreaksIsAnError(t *testing.T) {
	t.Parallel()
	listener := listen(t)
	testenv.Must(t, listener.Close())
	testenv.Contains(t, fmt.Sprint(serve(t.Context(), listener, newOptions())), "serving http://127.0.0.1:")
}

func TestOnlyTheWholeLoginAdmitsToThePageAndTheMetrics(t *testing.T) {
	options := newOptions()
	options.Page = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	options.Login = Login{"qstream", "hunter2"}
	s := start(t, options)
	for login, want := range map[string]string{
		"": "401", "qstream:hunter@": "401", "qstream:hunter22@": "401", "root:hunter2@": "401",
		"qstream:hunter2@": "200",
	} {
		for _, path := range []string{"/", "/api/v1/jobs", "/metrics"} {
			answer := server{t, login + s.address}.ask("GET", s.address, path)
			testenv.Equal(t, "the status of "+login+path, answer[:3], want)
		}
	}
	testenv.Equal(t, "liveness", s.get("/healthz"), "200 ok\n")
}
