package api

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
)

const (
	defaultLimit = 100
	largestLimit = 1000
	// largestOffset bounds the memory of a request. Whoever wants more narrows it, or takes a download.
	largestOffset = 100_000
)

// request has the parameters that all routes read alike.
type request struct {
	*http.Request
	writer http.ResponseWriter
	query  url.Values
	now    time.Time

	clusters archive.Clusters
	// sources are the known ones among those.
	sources []job.Source
	paging  paging
}

// paging says which part of a list an answer has.
type paging struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	Total  int `json:"total"`
}

func (s *server) newRequest(of route, w http.ResponseWriter, asked *http.Request) (*request, error) {
	query, err := url.ParseQuery(asked.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read: %w", err)
	}
	for name, values := range query {
		if !slices.Contains(of.parameters, name) {
			return nil, badRequest("%.40q is no parameter of this path, which takes %q", name, of.parameters)
		}
		if len(values) > 1 && name != "where" && name != "by" {
			return nil, badRequest("%s is given more than once", name)
		}
	}
	r := &request{Request: asked, writer: w, query: query, now: time.Now().In(s.Zone)}
	r.paging.Limit, err = r.count("limit", defaultLimit, 1, largestLimit)
	if err != nil {
		return nil, err
	}
	r.paging.Offset, err = r.count("offset", 0, 0, largestOffset)
	if err != nil {
		return nil, err
	}
	return r, s.chooseClusters(r)
}

// chooseClusters refuses one that is unknown, whose spend would otherwise be 0.
func (s *server) chooseClusters(r *request) error {
	r.clusters = archive.Clusters{Cluster: r.query.Get("cluster"), Scheduler: r.query.Get("scheduler")}
	var names []string
	for _, source := range s.clusters.Sources(s.archive.Sources()) {
		names = append(names, source.String())
		if r.clusters.Has(source) {
			r.sources = append(r.sources, source)
		}
	}
	if len(r.sources) > 0 || r.clusters == (archive.Clusters{}) {
		return nil
	}
	if err := s.archive.Check(); err != nil {
		return err
	}
	asked := strings.Trim(job.Source(r.clusters).String(), "/")
	return notFound(fmt.Errorf("no cluster %.80q is known; there are %q", asked, names))
}

func (r *request) count(name string, usual, least, most int) (int, error) {
	text := r.query.Get(name)
	if text == "" {
		return usual, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < least || count > most {
		return 0, badRequest("%s must be a whole number from %d to %d", name, least, most)
	}
	return count, nil
}

// choice is the first of the values if the parameter is absent.
func (r *request) choice(name string, values ...string) (string, error) {
	value := cmp.Or(r.query.Get(name), values[0])
	if !slices.Contains(values, value) {
		return "", badRequest("%s must be one of %s", name, strings.Join(values, ", "))
	}
	return value, nil
}

// time is zero if the parameter is absent.
func (r *request) time(name string) (time.Time, error) {
	text := r.query.Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	at, err := report.ParseTime(text, r.now.Location())
	if err != nil {
		return at, badRequest("%s: %w", name, err)
	}
	return at.In(r.now.Location()), nil
}

func (r *request) period() (from, to time.Time, err error) {
	if from, err = r.time("from"); err != nil {
		return from, to, err
	}
	if to, err = r.time("to"); err != nil {
		return from, to, err
	}
	if !to.IsZero() && !to.After(from) {
		return from, to, badRequest("the period must end after it begins; to is the first moment after it")
	}
	return from, to, nil
}

func (r *request) whose() archive.Whose {
	return archive.Whose{Clusters: r.clusters, User: r.query.Get("user"), Project: r.query.Get("project")}
}

// pageOf returns the part of a list that is asked for, which is never nil.
func pageOf[T any](all []T, p paging) ([]T, paging) {
	p.Total = len(all)
	part := all[min(p.Offset, len(all)):min(p.Offset+p.Limit, len(all))]
	return append([]T{}, part...), p
}
