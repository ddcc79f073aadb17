// Package api is the read-only HTTP interface, which openapi.yaml describes, and a client of it.
package api

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const prefix = "/api/v1"

//go:embed openapi.yaml
var description []byte

// Options are what the API takes from the settings.
type Options struct {
	// Tariff returns the one in force.
	Tariff func() *tariff.Tariff
	// Zone is that of all times, days and months.
	Zone       *time.Location
	Attributes []string
	HasBudgets bool
	// Capacity gives the CPUs of a cluster's class, or with "" of all of it. It is 0 if that is not known.
	Capacity func(cluster, class string) float64
}

type server struct {
	Options
	clusters *live.Clusters
	archive  *archive.Archive
	// scanning admits one request at a time that reads all of the raw topic, and so takes every core.
	scanning slots
	// lookingUp admits mostLookUps.
	lookingUp slots
}

// route answers with JSON, or with a download.
type route struct {
	path string
	// parameters are all that it takes. A misspelt filter must not pass for none.
	parameters []string
	answer     func(*server, *request) (any, error)
}

var (
	ofClusters = []string{"cluster", "scheduler"}
	ofPaging   = []string{"limit", "offset"}
	ofSpend    = []string{"by", "where", "from", "to", "split", "sort", "format"}

	routes = []route{
		{"/status", nil, (*server).status},
		{"/usage", slices.Concat(ofClusters, ofPaging, []string{"user"}), (*server).usage},
		{"/jobs", slices.Concat(ofClusters, ofPaging, []string{"user", "project", "state"}), (*server).jobs},
		{"/jobs/{id}", slices.Concat(ofClusters, []string{"submitted"}), (*server).job},
		{"/spend", slices.Concat(ofClusters, ofPaging, ofSpend), (*server).spend},
		{"/statement", slices.Concat(ofClusters, []string{"month", "by", "where", "format"}), (*server).statement},
		{"/activity", slices.Concat(ofClusters, []string{"user", "project", "from", "to"}), (*server).activity},
		{"/budgets", slices.Concat(ofPaging, []string{"value", "period"}), (*server).budgets},
	}
)

// New returns the handler of all paths under /api/.
func New(options Options, clusters *live.Clusters, history *archive.Archive) http.Handler {
	s := &server{Options: options, clusters: clusters, archive: history}
	s.scanning = make(slots, 1)
	s.lookingUp = make(slots, mostLookUps)
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.HandleFunc(prefix+r.path, func(w http.ResponseWriter, asked *http.Request) { s.serve(r, w, asked) })
	}
	mux.HandleFunc(prefix+"/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/yaml; charset=utf-8")
		_, _ = w.Write(description) // the client has gone
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "there is no such path; "+prefix+"/openapi.yaml lists them")
	})
	return mux
}

// download is an answer that is a file.
type download struct {
	name, contentType string
	body              []byte
}

func (s *server) serve(r route, w http.ResponseWriter, asked *http.Request) {
	request, err := s.newRequest(r, w, asked)
	var answer any
	if err == nil {
		answer, err = r.answer(s, request)
	}
	if file, isFile := answer.(download); isFile && err == nil {
		w.Header().Set("Content-Type", file.contentType)
		w.Header().Set("Content-Disposition", `attachment; filename="`+file.name+`"`) // no name has a user's text
		_, _ = w.Write(file.body)                                                     // the client has gone
		return
	}
	if err == nil {
		err = writeJSON(w, http.StatusOK, answer)
	}
	if err != nil {
		refuse(w, statusOf(err), err.Error())
	}
}

// writeJSON writes nothing if it fails.
func writeJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client has gone
	return nil
}

// refusal is the body of any answer but a success.
type refusal struct {
	Error string `json:"error"`
}

func refuse(w http.ResponseWriter, status int, reason string) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "2")
	}
	_ = writeJSON(w, status, refusal{reason}) // a string cannot fail
}

// clientError is the fault of a request.
type clientError struct {
	error
	status int
}

func badRequest(format string, args ...any) error {
	return clientError{fmt.Errorf(format, args...), http.StatusBadRequest}
}

func notFound(cause error) error { return clientError{cause, http.StatusNotFound} }

// statusOf takes any other error for one that may pass, as while history is being read or Kafka is down.
func statusOf(err error) int {
	if fault, isClients := errors.AsType[clientError](err); isClients {
		return fault.status
	}
	return http.StatusServiceUnavailable
}
