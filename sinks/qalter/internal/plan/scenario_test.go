package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// TestScenarios runs the files in testdata, whose README has the commands.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			c := newCluster(t)
			for number, line := range strings.Split(testenv.Read(t, file), "\n") {
				command, _, _ := strings.Cut(line, "#")
				if words := strings.Fields(command); len(words) > 0 {
					c.where = fmt.Sprintf("%s:%d", file, number+1)
					c.do(words[0], words[1:])
				}
			}
		})
	}
}

// cluster plays the server and the processor for a plan.
type cluster struct {
	t     *testing.T
	where string
	now   time.Time
	plan  *Plan
	// isPaused says that the sink follows the cluster, but writes nothing.
	isPaused bool

	priority policy.Priority
	settings pbs.Settings
	queue    *policy.Queue
	progress Progress
	running  map[string]*job.Live
	created  int64
	// overtook has the jobs for which the plan has asked for a cycle.
	overtook []string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{
		t: t, now: time.Unix(1000, 0), running: map[string]*job.Live{},
		settings: pbs.Settings{Server: pbs.Object{}, Queues: pbs.Objects{}},
		queue:    policy.NewQueue(),
		priority: defaultOptions().Policy.Priority,
	}
	c.restart()
	return c
}

func (c *cluster) restart() {
	options := defaultOptions()
	options.Policy.Priority = c.priority
	c.plan = New(options)
	c.plan.SetSharing(policy.NewSharing(c.priority, nil, c.queue.Overspent))
	c.plan.SetRules(c.settings.Rules())
	c.update(policy.Change{Reset: true})
}

func (c *cluster) update(change policy.Change) { c.plan.Update(c.queue, change, c.progress) }

func (c *cluster) do(verb string, words []string) {
	switch verb {
	case "set":
		c.set(words[0], words[1])
	case "policy":
		c.setPolicy(words)
	case "over":
		c.queue.Overspent = policy.Overspent{Field: words[0], Values: words[1:]}
		c.plan.SetSharing(policy.NewSharing(c.priority, nil, c.queue.Overspent))
	case "submit", "run":
		c.submit(words[0], words[1:], verb == "run")
	case "start":
		c.start(words)
	case "end":
		c.end(words)
	case "delete":
		delete(c.queue.Waiting, words[0])
		c.update(policy.Change{Jobs: words})
	case "change":
		j := *c.queue.Waiting[words[0]]
		describe(&j, words[1:])
		c.put(&j)
	case "wait":
		length, err := time.ParseDuration(words[0])
		testenv.Must(c.t, err)
		c.now = c.now.Add(length)
		c.plan.Review()
	case "top":
		c.plan.JudgeTurns(words, c.now)
	case "confirm":
		c.now = c.now.Add(time.Second)
		c.progress.Current = c.now
		c.update(policy.Change{})
	case "restart":
		c.restart()
	case "pause":
		c.isPaused = true
	case "resume":
		c.isPaused = false
		c.plan.ForgetEnds()
	case "rungs":
		c.checkRungs(words)
	case "cycles":
		testenv.Equal(c.t, c.where, fmt.Sprint(c.overtook), fmt.Sprint(words))
		c.overtook = nil
	default:
		c.t.Fatalf("%s: unknown command %s", c.where, verb)
	}
	if !c.isPaused {
		c.writeAll()
	}
}

func (c *cluster) setPolicy(assignments []string) {
	c.priority.Shares = map[string]float64{}
	for _, assignment := range assignments {
		switch name, value, _ := strings.Cut(assignment, "="); name {
		case "measure":
			c.priority.Measure = value
		case "among":
			c.priority.Among = value
		case "over_budget":
			c.priority.OverBudget = value
		default:
			c.priority.Shares[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	c.restart()
}

func (c *cluster) set(object, assignment string) {
	attributes := c.settings.Server
	if object != "server" {
		if c.settings.Queues[object] == nil {
			c.settings.Queues[object] = pbs.Object{"started": "True"}
		}
		attributes = c.settings.Queues[object]
	}
	name, value, _ := strings.Cut(assignment, "=")
	attributes[name] = value
	c.plan.SetRules(c.settings.Rules())
	c.update(policy.Change{})
}

func (c *cluster) submit(user string, words []string, start bool) {
	first := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "=") })
	if first < 0 {
		first = len(words)
	}
	ids, attributes := words[:first], words[first:]
	for _, id := range ids {
		c.created++
		j := &job.Live{ID: id, User: user, Queue: "workq", State: job.Queued, Created: c.created}
		describe(j, append([]string{"ncpus=1", fmt.Sprint("jobs_running=", policy.Unranked)}, attributes...))
		c.put(j)
	}
	if start {
		c.start(ids)
	}
}

func describe(j *job.Live, attributes []string) {
	for _, attribute := range attributes {
		name, text, _ := strings.Cut(attribute, "=")
		number, _ := strconv.Atoi(text)
		switch name {
		case "queue":
			j.Queue = text
		case "group":
			j.Group = text
		case "project":
			j.Project = text
		case "state":
			j.State = job.State(text)
		case "priority":
			j.Priority = number
		case "subjobs":
			j.Subjobs = number
		default:
			others := slices.DeleteFunc(slices.Clone(j.Resources), func(a job.Amount) bool { return a.Name == name })
			j.Resources = slices.Concat(others, job.Amounts{{Name: name, Value: float64(number)}})
		}
	}
}

func (c *cluster) put(j *job.Live) {
	c.queue.Waiting[j.ID] = j
	c.update(policy.Change{Jobs: []string{j.ID}})
}

func (c *cluster) start(ids []string) {
	for _, id := range ids {
		j := *c.queue.Waiting[id]
		c.progress.Starts++
		delete(c.queue.Waiting, id)
		if j.IsArray() {
			j.Subjobs--
			c.queue.Waiting[id] = &j
			id = fmt.Sprint(id, j.Subjobs)
		}
		c.running[id] = &j
	}
	c.recount(ids)
}

func (c *cluster) end(ids []string) {
	for _, id := range ids {
		delete(c.running, id)
	}
	c.recount(nil)
}

func (c *cluster) recount(changed []string) {
	names := slices.Collect(maps.Keys(c.queue.Users))
	clear(c.queue.Users)
	for _, j := range c.running {
		usage := c.queue.Users[j.User]
		usage.Running++
		usage.Holdings = append(usage.Holdings, job.Holding{Account: j.Account(), Running: 1, Resources: j.Resources})
		c.queue.Users[j.User] = usage
	}
	names = slices.AppendSeq(names, maps.Keys(c.queue.Users))
	c.update(policy.Change{Jobs: changed, Users: names})
}

func (c *cluster) writeAll() {
	for alter, due := c.plan.Next(c.now); due > 0; alter, due = c.plan.Next(c.now) {
		if c.plan.Overtakes(alter) {
			c.overtook = append(c.overtook, alter.ID)
		}
		c.plan.Done(alter, Written, c.now)
		j := *c.queue.Waiting[alter.ID]
		describe(&j, []string{fmt.Sprint("jobs_running=", alter.Settings[0].Value)})
		c.put(&j)
	}
}

func (c *cluster) checkRungs(want []string) {
	var got []string
	for _, pair := range want {
		id, _, _ := strings.Cut(pair, "=")
		rung, _ := c.queue.Waiting[id].Resources.Get("jobs_running")
		got = append(got, fmt.Sprint(id, "=", rung))
	}
	testenv.Equal(c.t, c.where, got, want)
}
