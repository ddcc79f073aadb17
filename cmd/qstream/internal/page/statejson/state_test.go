package statejson

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var (
	hpc1 = job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	hpc2 = job.Source{Cluster: "hpc2", Scheduler: "pbs"}
)

func newRoute() *Route {
	quiet := slog.New(slog.DiscardHandler)
	options := live.Options{Log: quiet, Metrics: prometheus.NewRegistry(), Health: &health.Registry{}}
	options.Roster = func() *policy.Roster { return nil }
	options.Checks = selfcheck.New(hpc1, quiet, options.Metrics, options.Health)
	return New(Options{Source: hpc1, Attributes: []string{"app", "user"}}, live.New(options))
}

// follow runs a route until the test ends.
func follow(t *testing.T, broker *kafkatest.Broker) *Route {
	p := newRoute()
	kafkatest.Go(t, func(ctx context.Context) error { return p.clusters.Run(ctx, broker.Bus) })
	kafkatest.Go(t, func(ctx context.Context) error { return p.Run(ctx, broker.Bus) })
	return p
}

func get(p *Route, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	p.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	return response
}

// awaitState returns state.json once it has all of some parts. Before each look it calls nudge, unless that is nil.
func awaitState(t *testing.T, p *Route, query string, nudge func(), parts ...string) (text string) {
	t.Helper()
	testenv.Eventually(t, strings.Join(parts, " and "), func() bool {
		if nudge != nil {
			nudge()
		}
		text = get(p, "/state.json?"+query).Body.String()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return false
			}
		}
		return true
	})
	return text
}

func TestAnEmptyStateHasNullsAndSaysThatNothingWasHeard(t *testing.T) {
	testenv.Contains(t, get(newRoute(), "/state.json").Body.String(),
		`{"simulated":false,"sources":null,"source":{"cluster":"hpc1","scheduler":"pbs"},`,
		`{"name":"Log","ok":false,"detail":"nothing heard yet; are produce and process running?"}`,
		`"present":null,"past":{"loaded":0,"currency":"USD","spend":{"period":"week","step":21600,"by":"user",`,
		`"latest":null,"rejectCount":0,"rejects":null}}`)
}

func TestThePastIsReadFromTheTopicsStartAndThenFollowed(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	end := time.Now().Unix()
	writeRun := func(source job.Source, fields object) {
		fields["cluster"] = source.Cluster
		fields["end"] = end
		broker.Write(broker.Record(kafka.Jobs, source, "", jobDocument(t, fields)))
	}
	writeRun(hpc1, object{"run_id": "1", "job_id": "1", "user": "ada", "app": "vcs", "cost": 2.5, "core_hours": 4})
	writeRun(hpc2, object{"run_id": "2", "user": "bob", "cost": 100})
	broker.Write(broker.Record(kafka.Jobs, hpc1, "", []byte("junk")), broker.Record(kafka.Rejects, hpc1, "", nil))
	broker.Write(broker.RejectRecord(rejectAt("process", 7)))
	p := follow(t, broker)
	text := awaitState(t, p, "period=day&by=app", nil, `"loaded":1,`, `"rejectCount":1,`, `"jobID":"1"`)
	testenv.Contains(t, text,
		`"sources":[{"cluster":"hpc1","scheduler":"pbs"},{"cluster":"hpc2","scheduler":"pbs"}]`,
		`"period":"day","step":3600,"by":"app","total":{"cost":2.5,"coreHours":4,"runs":1,"unpriced":0}`,
		`{"dimension":"app","top":[{"value":"vcs","sum":{"cost":2.5,`,
		`"rejects":[{"stage":"process","file":"20260824","offset":7,"reason":"torn","line":"x"}]`)

	writeRun(hpc2, object{"run_id": "3", "user": "bob", "unpriced_reason": "no type"})
	awaitState(t, p, "cluster=hpc2", nil,
		`"total":{"cost":100,"coreHours":0,"runs":2,"unpriced":1}`, `"cost":null,"unpriced":"no type"`)
}

func TestThePresentIsReadFromTheQueueTopic(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	p := follow(t, broker)
	// The page starts at the topic's end, at a moment that the test cannot know. So whole copies keep coming.
	update := wire.QueueUpdate{
		Source:  hpc1,
		Epoch:   "e",
		Reset:   true,
		Users:   []job.Usage{{User: "ada", Running: 2, Queued: 1, Resources: map[string]float64{"ncpus": 8}}},
		Waiting: []job.Live{{ID: "5.h", User: "ada", State: job.Queued}},
	}
	send := func() {
		update.Serial++
		update.Progress.Position.File = "20261225"
		update.Progress.Current = time.Now()
		value, err := wire.Encode(update)
		testenv.Must(t, err)
		broker.Write(broker.Record(kafka.Queue, hpc1, "", value))
	}
	text := awaitState(t, p, "", send, "read to its end")
	testenv.Contains(t, text,
		`"users":[{"user":"ada","running":2,"suspended":0,"queued":1,"cores":8}]`,
		`"next":[{"user":"ada","running":2,"jobID":"5"}]`)

	update.Progress.HoursStarts = 4
	update.Progress.HoursUnfairStarts = 1
	awaitState(t, p, "", send, `"all":4,"unfair":1}`, `{"name":"Processor","ok":true,"detail":"keeping up"}`)
	testenv.Contains(t, get(p, "/state.json?cluster=hpc2").Body.String(), `"present":null`)
}

func TestTheSourceThatIsShown(t *testing.T) {
	absent := job.Source{Cluster: "absent"}
	for name, test := range map[string]struct {
		wanted job.Source
		known  []job.Source
		want   job.Source
	}{
		"is the host's own, if none is known":  {want: hpc1},
		"is the host's own among others":       {known: []job.Source{hpc2, hpc1}, want: hpc1},
		"is another, on a host without a log":  {known: []job.Source{hpc2}, want: hpc2},
		"gets its cluster's scheduler":         {job.Source{Cluster: "hpc2"}, []job.Source{hpc1, hpc2}, hpc2},
		"is never swapped for another cluster": {absent, []job.Source{hpc1}, absent},
	} {
		testenv.Equal(t, name, chooseSource(test.wanted, hpc1, test.known), test.want)
	}
}

type object = map[string]any

// jobDocument is of hpc1, unless fields say otherwise.
func jobDocument(t *testing.T, fields object) []byte {
	whole := object{"cluster": hpc1.Cluster, "scheduler": hpc1.Scheduler, "stream": "a"}
	maps.Copy(whole, fields)
	data, err := json.Marshal(whole)
	testenv.Must(t, err)
	return data
}
