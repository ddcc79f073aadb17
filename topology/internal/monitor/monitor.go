// Package monitor serves a process's metrics and health over HTTP, and the page beside them.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
)

// Options say where to listen, and what to serve there.
type Options struct {
	// Address is host:port, or empty for the default.
	Address string
	Log     *slog.Logger
	// Metrics are the stages' own. Those of the process and of Health are added to them.
	Metrics prometheus.Gatherer
	Health  *health.Registry
	// Page, unless it is nil, gets every other path.
	Page http.Handler
	// Login guards the page, and the metrics, which name users and budgets too.
	Login Login
}

// Serve answers /metrics, /healthz and /readyz until ctx ends.
func Serve(ctx context.Context, options Options) error {
	listener, err := net.Listen("tcp", cmp.Or(options.Address, config.DefaultListen))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
	}
	return serve(ctx, listener, options)
}

func serve(ctx context.Context, listener net.Listener, options Options) error {
	handler := routes(options)
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsLoopback() {
		handler = localNamesOnly(options.Address, handler)
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug),
	}
	// Nothing is written through HTTP, so a request that a stop cuts short loses nothing, and nor does a failed Close.
	stopWatching := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stopWatching()

	url := "http://" + listener.Addr().String()
	if options.Page != nil {
		options.Log.Info("serving the page", "url", url+"/")
	} else {
		options.Log.Info("serving metrics", "url", url+"/metrics")
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving %s: %w", url, err)
	}
	return nil
}

func routes(options Options) http.Handler {
	ready := readiness{options.Health}
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector())
	process.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	process.MustRegister(ready)
	metrics := prometheus.Gatherers{options.Metrics, process}

	mux := http.NewServeMux()
	// One collector that fails must not take all the other metrics, and the alerts on them, with it.
	scrape := promhttp.HandlerFor(metrics, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug),
	})
	mux.Handle("GET /metrics", options.Login.require(scrape))
	// A restart mends no outage of Kafka, OpenSearch or PBS, so liveness ignores them.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		plainText(w, http.StatusOK, "ok\n")
	})
	mux.Handle("GET /readyz", ready)
	if options.Page != nil {
		mux.Handle("GET /", options.Login.require(options.Page))
	}
	return mux
}

func plainText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	fmt.Fprint(w, text)
}

// localNamesOnly stops DNS rebinding, in which a web site points its own name
// at 127.0.0.1 so that a visitor's browser lets it read what is served there.
func localNamesOnly(listen string, next http.Handler) http.Handler {
	const refusal = "On loopback, qstream answers only to localhost or an IP address. " +
		"A proxy must send Host: localhost.\n"
	configured, _, _ := net.SplitHostPort(listen) // it fails only for the default address, which has no name
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]") // there is no port
		}
		isLocalName := strings.EqualFold(host, "localhost") || strings.EqualFold(host, configured)
		if !isLocalName && net.ParseIP(host) == nil {
			plainText(w, http.StatusForbidden, refusal)
			return
		}
		next.ServeHTTP(w, r)
	})
}
