package processors

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/job"
)

var (
	usageJobs = prometheus.NewDesc("qstream_usage_jobs",
		"A user's jobs that are running, suspended or queued.",
		[]string{"cluster", "scheduler", "user", "state"}, nil)
	usageResources = prometheus.NewDesc("qstream_usage_resources",
		"The amount of a resource that a user holds, as a count or in bytes.",
		[]string{"cluster", "scheduler", "user", "resource"}, nil)
)

// usageMetrics makes its series when it is scraped, for the users who have jobs. A vector of gauges
// would have to be searched at each change, for the resources that the user holds no longer.
type usageMetrics struct {
	mu    sync.Mutex
	users map[sourceUser]job.Usage
}

type sourceUser struct {
	job.Source
	user string
}

func newUsageMetrics() *usageMetrics {
	return &usageMetrics{users: map[sourceUser]job.Usage{}}
}

func (m *usageMetrics) set(source job.Source, usage job.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := sourceUser{source, usage.User}
	if usage.IsIdle() {
		delete(m.users, key)
	} else {
		m.users[key] = usage
	}
}

func (m *usageMetrics) forget(source job.Source) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.users, func(key sourceUser, _ job.Usage) bool { return key.Source == source })
}

func (m *usageMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- usageJobs
	descriptions <- usageResources
}

func (m *usageMetrics) Collect(series chan<- prometheus.Metric) {
	m.mu.Lock()
	users := maps.Clone(m.users) // a slow scrape must not hold up a worker
	m.mu.Unlock()

	for key, usage := range users {
		send := func(metric *prometheus.Desc, label string, value float64) {
			series <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value,
				key.Cluster, key.Scheduler, key.user, label)
		}
		send(usageJobs, string(job.Running), float64(usage.Running))
		send(usageJobs, string(job.Suspended), float64(usage.Suspended))
		send(usageJobs, string(job.Queued), float64(usage.Queued))
		for resource, amount := range usage.Resources {
			send(usageResources, resource, amount)
		}
	}
}
