package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// Scheduler is one of the server's schedulers, each of which has a folder and a sched_config of its own.
type Scheduler struct {
	Name       string
	Attributes pbs.Object
	// Config has the lines of sched_config by their keys. It is nil if that file cannot be read.
	Config map[string][]string
	// GateScript is the text of the gate's script, if there is one.
	GateScript string
	gateMode   os.FileMode
}

// readSchedulers leaves out what it cannot read: a scheduler may run on another host, and only root sees its folder.
func readSchedulers(listed pbs.Objects) (schedulers []Scheduler) {
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		scheduler := Scheduler{Name: name, Attributes: listed[name]}
		if text, err := os.ReadFile(scheduler.ConfigFile()); err == nil {
			scheduler.Config = readSchedConfig(string(text))
		}
		if text, err := os.ReadFile(scheduler.gateFile()); err == nil {
			scheduler.GateScript = string(text)
		}
		if info, err := os.Stat(scheduler.gateFile()); err == nil {
			scheduler.gateMode = info.Mode()
		}
		schedulers = append(schedulers, scheduler)
	}
	return schedulers
}

func readSchedConfig(text string) map[string][]string {
	lines := map[string][]string{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if key, value, ok := strings.Cut(line, ":"); ok {
			key = strings.TrimSpace(key)
			lines[key] = append(lines[key], strings.TrimSpace(value))
		}
	}
	return lines
}

// ConfigFile is the path of its sched_config.
func (s Scheduler) ConfigFile() string {
	return filepath.Join(s.Attributes["sched_priv"], "sched_config")
}

// isOn reports whether a switch of sched_config is on at any time of day.
func (s Scheduler) isOn(key string) bool {
	return slices.ContainsFunc(s.Config[key], func(value string) bool {
		words := strings.Fields(strings.ToLower(value))
		return len(words) > 0 && slices.Contains([]string{"true", "yes", "on", "1"}, words[0])
	})
}

// Checked lists the resources that the scheduler compares with what nodes have.
func (s Scheduler) Checked() []string {
	lines := pbs.Object{"resources": strings.Join(s.Config["resources"], ",")}
	return lines.Items("resources")
}

// serves reports whether a queue is in the scheduler's partition.
func (s Scheduler) serves(queue pbs.Object) bool {
	if s.Name == pbs.DefaultScheduler {
		return queue["partition"] == "" || queue["partition"] == s.Attributes["partition"]
	}
	return queue["partition"] != "" && queue["partition"] == s.Attributes["partition"]
}

// configMentions reports whether sched_config uses a resource, as a job_sort_key does.
func (s Scheduler) configMentions(resource string) bool {
	for _, values := range s.Config {
		if policy.Mentions(strings.Join(values, " "), resource) {
			return true
		}
	}
	return false
}
