package acceptance_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// demoQueue works out from the demo's log who waited with which rung, and judges each start by that.
type demoQueue struct {
	t       *testing.T
	waiting []*demoJob // in the order in which they would start without rungs
	// alters has "id=rung" for each alter that the demo logged.
	alters []string
	// overtakings counts the starts that only a rung explains.
	overtakings int
}

type demoJob struct {
	id           string
	rung, starts int // an array waits for one start for each subjob
}

var (
	demoRung      = regexp.MustCompile(`Resource_List\.jobs_running=(-?\d+)`)
	demoSubjobs   = regexp.MustCompile(`array_indices=1-(\d+)`)
	demoSubjobID  = regexp.MustCompile(`\[\d+\]`)
	demoSinkAlter = regexp.MustCompile(`msg=alter job=(\S+) settings=.*jobs_running\D*?(-?\d+)`)
)

func readDemoQueue(t *testing.T, dir string) *demoQueue {
	days, err := filepath.Glob(filepath.Join(dir, "qstream-demo-*", "accounting", "*"))
	testenv.Must(t, err)
	q := &demoQueue{t: t}
	for _, day := range days {
		for line := range strings.Lines(testenv.Read(t, day)) {
			if !strings.HasSuffix(line, "\n") {
				return q // the rest is being written
			}
			fields := strings.SplitN(line, ";", 4)
			q.apply(fields[1], fields[2], fields[3])
		}
	}
	return q
}

func (q *demoQueue) apply(kind, id, message string) {
	switch kind {
	case "Q":
		starts := max(q.number(demoSubjobs, message), 1)
		q.waiting = append(q.waiting, &demoJob{id: id, rung: q.number(demoRung, message), starts: starts})
	case "R":
		q.waiting = slices.Insert(q.waiting, 0, &demoJob{id: id, rung: q.number(demoRung, message), starts: 1})
	case "a":
		altered := q.find(id)
		altered.rung = q.number(demoRung, message)
		q.alters = append(q.alters, fmt.Sprint(id, "=", altered.rung))
	case "D":
		q.remove(id)
	case "S":
		if !strings.Contains(id, "[]") { // an array's own start takes no slot
			q.start(q.find(demoSubjobID.ReplaceAllString(id, "[]")))
		}
	}
}

func (q *demoQueue) start(started *demoJob) {
	for _, other := range q.waiting {
		if other.rung < started.rung {
			q.t.Fatalf("%s (rung %d) started while %s (rung %d) waited", started.id, started.rung, other.id, other.rung)
		}
	}
	if started.rung < q.waiting[0].rung {
		q.overtakings++
	}
	started.starts--
	if started.starts == 0 {
		q.remove(started.id)
	}
}

func (q *demoQueue) find(id string) *demoJob {
	i := slices.IndexFunc(q.waiting, func(j *demoJob) bool { return j.id == id })
	if i < 0 {
		q.t.Fatalf("%s was started or altered, but was not waiting", id)
	}
	return q.waiting[i]
}

func (q *demoQueue) remove(id string) {
	q.waiting = slices.DeleteFunc(q.waiting, func(j *demoJob) bool { return j.id == id })
}

// number is what a pattern captures in a message, or 0.
func (q *demoQueue) number(pattern *regexp.Regexp, message string) int {
	match := pattern.FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	n, err := strconv.Atoi(match[1])
	testenv.Must(q.t, err)
	return n
}

func TestTheDemoObeysItsPriorities(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress(t)
	s := newSite(t).set("brokers", "127.0.0.1:1") // the demo must not use the site's
	demo := s.start("demo", "--listen", address, "--log-level", "debug")
	demo.awaitSaying("msg=alter")

	var queue *demoQueue
	testenv.Eventually(t, "three jobs to start before older ones, by their rungs", func() bool {
		queue = readDemoQueue(t, s.dir)
		return queue.overtakings >= 3
	})
	testenv.Eventually(t, "each rung in the demo's log to be one that the sink wrote", func() bool {
		written := map[string]bool{}
		for _, match := range demoSinkAlter.FindAllStringSubmatch(demo.stderr.String(), -1) {
			written[match[1]+"="+match[2]] = true
		}
		return !slices.ContainsFunc(queue.alters, func(alter string) bool { return !written[alter] })
	})
	testenv.Contains(t, get(address, "/metrics"), `qstream_qalter_alters_total{result="altered"}`)
	testenv.Eventually(t, "the page to count starts", func() bool {
		state := get(address, "/state.json")
		return strings.Contains(state, `"fairness"`) && !strings.Contains(state, `"all":0`)
	})
	testenv.Contains(t, get(address, "/state.json"), `"simulated":true`)
	demo.stop()
}
