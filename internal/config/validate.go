package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass/hostpattern"
	"github.com/qstream-hpc/qstream/internal/policy"
)

const (
	fileVersion = 1

	// Each connection to PBS holds one of 512 privileged ports for a minute. This leaves users a third.
	maxCallsPerMinute = 340
)

var (
	// These go into qmgr commands and the sort formula.
	pbsName     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	formulaName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)
)

// problems gathers every fault of a configuration, so that one attempt shows them all.
type problems []error

func (p *problems) require(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (p *problems) oneOf(key, value string, allowed ...string) {
	p.require(slices.Contains(allowed, value), "%s: %q is not one of %s", key, value, strings.Join(allowed, ", "))
}

func (p *problems) name(key, value string, pattern *regexp.Regexp, signs string) {
	p.require(pattern.MatchString(value), "%s: %q is not a usable name; begin with a letter, and use letters, digits and %s", key, value, signs)
}

func (c *Config) validate() error {
	var p problems
	p.require(c.Version == fileVersion, "version: this release reads configuration version %d, not %d; for a later one, upgrade qstream", fileVersion, c.Version)
	p.name("cluster", c.Cluster, job.NamePattern, ". _ -")
	p.name("scheduler", c.Scheduler, job.NamePattern, ". _ -")
	p.name("topic_prefix", c.TopicPrefix, job.NamePattern, ". _ -")
	p.oneOf("log_level", c.LogLevel, "debug", "info", "warn", "error")
	p.require(c.Snapshots.Interval >= time.Second, "snapshots.interval: must be at least 1s")
	if c.Timezone != "" {
		_, err := c.Zone()
		p = append(p, err)
	}
	c.validateConnections(&p)
	c.validatePriorities(&p)
	c.validateSite(&p)
	return errors.Join(p...)
}

func (c *Config) validateConnections(p *problems) {
	for _, broker := range c.Brokers {
		_, port, err := net.SplitHostPort(broker)
		p.require(err == nil && !strings.Contains(port, "/"), "brokers: %q is not host:port", broker)
	}
	if c.Listen != "" {
		_, _, err := net.SplitHostPort(c.Listen)
		p.require(err == nil, "listen: %q is not host:port, such as 127.0.0.1:8470", c.Listen)
	}
	if c.OpenSearch.URL != "" {
		// The URL is not quoted back, because it might hold a password.
		u, err := url.Parse(c.OpenSearch.URL)
		usable := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
		p.require(usable, "opensearch: expected a URL such as https://search.example.org:9200")
		p.require(!usable || u.User == nil, "opensearch: a password in the URL would show in the process list; use opensearch.username with opensearch.password_file or QSTREAM_OPENSEARCH_PASSWORD")
	}
	if sasl := &c.Kafka.SASL; sasl.Mechanism != "" || sasl.Username != "" {
		sasl.Mechanism = strings.ToLower(sasl.Mechanism)
		p.oneOf("kafka.sasl.mechanism", sasl.Mechanism, Plain, Scram256, Scram512, MSKIAM)
		p.require(sasl.Mechanism == MSKIAM || sasl.Username != "", "kafka.sasl: needs a username")
	}
}

func (c *Config) validatePriorities(p *problems) {
	p.oneOf("priority.policy", c.Priority.Policy, policy.Ladder, policy.Count, policy.NoPolicy)
	p.oneOf("priority.writer", c.Priority.Writer, policy.Qalter, policy.Tclsh)
	p.name("priority.resource", c.Priority.Resource, formulaName, "_")
	p.name("owners.resource", c.Owners.Resource, formulaName, "_")
	p.require(c.Priority.Resource != c.Owners.Resource, "owners.resource: must differ from priority.resource")
	p.require(c.Priority.Depth >= 1, "priority.depth: must be at least 1")
	p.require(c.Priority.CallsPerMinute >= 1 && c.Priority.CallsPerMinute <= maxCallsPerMinute,
		"priority.calls_per_minute: must be from 1 to %d, which leaves users a third of the ports; for more alters, set priority.writer to tclsh", maxCallsPerMinute)
}

func (c *Config) validateSite(p *problems) {
	p.name("nodes.resource", c.Nodes.Resource, pbsName, "_ -")
	for _, attribute := range c.Attributes {
		p.name("attributes", attribute, pbsName, "_ -")
	}
	classes, queues := map[string]bool{}, map[string]bool{}
	for _, class := range c.Nodes.Classes {
		p.name("nodes.classes.name", class.Name, pbsName, "_ -")
		p.require(!classes[class.Name], "nodes.classes: %q is defined twice; put all its hosts in one list", class.Name)
		p.require(len(class.Hosts) > 0, "nodes.classes: %q has no hosts", class.Name)
		for _, host := range class.Hosts {
			_, err := hostpattern.Parse(host)
			p.require(err == nil, "nodes.classes: %s: %w", class.Name, err)
		}
		for _, group := range class.Owners {
			p.require(group != "" && !strings.ContainsAny(group, ",:"), "nodes.classes: %s: %q is not a group; give each owner as an item of its own", class.Name, group)
		}
		if class.Queue != "" {
			p.name("nodes.classes.queue", class.Queue, pbsName, "_ -")
			p.require(!queues[class.Queue], "nodes.classes: two classes name the queue %q, which can default to only one", class.Queue)
			queues[class.Queue] = true
		}
		classes[class.Name] = true
	}
	rated := map[[2]string]bool{}
	for _, rate := range c.Costs.Rates {
		scope := [2]string{rate.Class, rate.Queue}
		p.require(rate.Class == "" || classes[rate.Class], "costs.rates: class %q is not in nodes.classes", rate.Class)
		p.require(!rated[scope], "costs.rates: two rates apply to class %q and queue %q; merge them", rate.Class, rate.Queue)
		rated[scope] = true
		p.require(rate.NamesHardware || len(rate.ResourceHour) > 0,
			"costs.rates: the rate for class %q and queue %q has no price; look for a stray dash, or give core_hour: 0 for free hardware", rate.Class, rate.Queue)
		p.require(!strings.ContainsAny(rate.Queue, ", *@"), "costs.rates: %q is not one queue's name; give each queue a rate of its own", rate.Queue)
		for name := range rate.ResourceHour {
			p.name("costs.rates.resource_hour", name, pbsName, "_ -")
			p.require(name != "mem" && name != "vmem", "costs.rates.resource_hour: %s would be priced by the byte; use memory_gb_hour", name)
		}
	}
}
