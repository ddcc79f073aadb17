package topics

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/kafka"
)

// settings are those that a topic has.
type settings map[string]string

func settingsOf(resource kadm.ResourceConfig) settings {
	all := settings{}
	for _, setting := range resource.Configs {
		all[setting.Key] = setting.MaybeValue()
	}
	return all
}

// limit returns a numeric setting, unless it is absent or -1.
func (s settings) limit(key string) (value int64, limited bool) {
	value, err := strconv.ParseInt(s[key], 10, 64)
	return value, err == nil && value >= 0
}

func (s settings) policy(name string) bool { return strings.Contains(s["cleanup.policy"], name) }

func (s settings) keeps() string {
	var limits []string
	if s.policy("compact") {
		limits = append(limits, "latest of each key")
	}
	if ms, limited := s.limit("retention.ms"); limited && s.policy("delete") {
		limits = append(limits, age(ms))
	}
	if size, limited := s.limit("retention.bytes"); limited && s.policy("delete") {
		limits = append(limits, fmt.Sprintf("%d bytes a partition", size))
	}
	if len(limits) == 0 {
		return "everything"
	}
	return strings.Join(limits, ", ")
}

func age(ms int64) string {
	if day := (24 * time.Hour).Milliseconds(); ms >= 2*day {
		return fmt.Sprintf("%d days", ms/day)
	}
	return fmt.Sprintf("%d minutes", ms/time.Minute.Milliseconds())
}

// warnings leaves alone how long a site keeps the topics that follow from the raw one.
func (s spec) warnings(name string, replicas int, actual settings) (warnings []Warning) {
	wanted := s.settings(replicas)
	warn := func(key, harm string) {
		const alter = "kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%s"
		warnings = append(warnings, Warning{
			Problem: fmt.Sprintf("topic %s has %s=%s, so %s", name, key, actual[key], harm),
			Remedy:  fmt.Sprintf(alter, name, key, *wanted[key]),
		})
	}
	switch {
	case s.compacted && actual.policy("delete"):
		warn("cleanup.policy", "Kafka may delete the latest value of a key")
	case !s.compacted && actual.policy("compact") && s.topic != kafka.Jobs: // a run's key is its own
		warn("cleanup.policy", "Kafka will delete all but each cluster's last message")
	}
	for _, key := range []string{"retention.ms", "retention.bytes"} {
		if _, limited := actual.limit(key); limited && s.keep == forever && actual.policy("delete") {
			warn(key, "Kafka will delete history that replay needs")
		}
	}
	size, limited := actual.limit("max.message.bytes")
	if limited && size < usualMessageBytes && s.topic != kafka.Positions { // a position is always short
		warn("max.message.bytes", "longer lines and messages become rejects")
	}
	copies, limited := actual.limit("min.insync.replicas")
	if limited && copies < inSync(replicas) && s.topic == kafka.Raw {
		warn("min.insync.replicas", "a line may count as sent while one broker alone has it")
	}
	return warnings
}
