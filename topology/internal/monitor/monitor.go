// Package monitor serves a process's metrics and health over HTTP, and the page beside them.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/stage"
)

// Serve is a stage that answers /metrics, /healthz and /readyz on the configured address.
// Page, unless it is nil, gets every other path.
func Serve(page http.Handler) stage.Func {
	return func(ctx context.Context, env stage.Env) error {
		listener, err := net.Listen("tcp", cmp.Or(env.Config.Listen, config.DefaultListen))
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
		}
		return serve(ctx, env, listener, page)
	}
}

func serve(ctx context.Context, env stage.Env, listener net.Listener, page http.Handler) error {
	handler := routes(env, page)
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsLoopback() {
		handler = localNamesOnly(env.Config.Listen, handler)
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(env.Log.Handler(), slog.LevelDebug),
	}
	// Nothing is written through HTTP, so a request that a stop cuts short loses nothing.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	url := "http://" + listener.Addr().String()
	if page != nil {
		env.Log.Info("serving the page", "url", url+"/")
	} else {
		env.Log.Info("serving metrics", "url", url+"/metrics")
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving %s: %w", url, err)
	}
	return nil
}

func routes(env stage.Env, page http.Handler) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), readiness{env.Health})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{env.Metrics, process}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	// A restart mends no outage of Kafka, OpenSearch or PBS, so liveness ignores them.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { plainText(w, http.StatusOK, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		status, report := describe(env.Health.All())
		plainText(w, status, report)
	})
	if page != nil {
		mux.Handle("GET /", page)
	}
	return mux
}

func describe(stages map[string]error) (status int, report string) {
	if len(stages) == 0 {
		return http.StatusServiceUnavailable, "starting\n"
	}
	status = http.StatusOK
	for _, name := range slices.Sorted(maps.Keys(stages)) {
		state := "ok"
		if problem := stages[name]; problem != nil {
			status, state = http.StatusServiceUnavailable, problem.Error()
		}
		report += name + ": " + state + "\n"
	}
	return status, report
}

func plainText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(text))
}

// localNamesOnly stops DNS rebinding, in which a web site points its own name
// at 127.0.0.1 so that a visitor's browser lets it read what is served there.
func localNamesOnly(listen string, next http.Handler) http.Handler {
	configured, _, _ := net.SplitHostPort(listen)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		if net.ParseIP(host) == nil && !strings.EqualFold(host, "localhost") && !strings.EqualFold(host, configured) {
			plainText(w, http.StatusForbidden, "On loopback, qstream answers only to localhost or an IP address. A proxy must send Host: localhost.\n")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// readiness gives Prometheus what /readyz says.
type readiness struct{ health *health.Registry }

var stageReady = prometheus.NewDesc("qstream_stage_ready", "1 if the stage can do its work now, else 0; /readyz has the reason.", []string{"stage"}, nil)

func (readiness) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- stageReady }

func (r readiness) Collect(metrics chan<- prometheus.Metric) {
	for name, problem := range r.health.All() {
		ready := 0.0
		if problem == nil {
			ready = 1
		}
		metrics <- prometheus.MustNewConstMetric(stageReady, prometheus.GaugeValue, ready, name)
	}
}
