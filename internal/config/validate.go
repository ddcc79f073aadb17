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
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/nodeclass/hostpattern"
	"github.com/qstream-hpc/qstream/internal/policy"
)

const (
	fileVersion = 1

	// Each connection to PBS holds one of 512 privileged ports for a minute. This leaves users a third.
	maxCallsPerMinute = 340

	// One mistake in a generated list of hosts is a fault in each of its items.
	maxProblems = 100
)

// nameRule is what a name must match, and the signs that this allows, for the message.
type nameRule struct {
	pattern *regexp.Regexp
	signs   string
}

var (
	// These names go into those of topics and indices, into qmgr commands, and into the sort formula.
	sourceName  = nameRule{job.NamePattern, ". _ -"}
	pbsName     = nameRule{regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`), "_ -"}
	formulaName = nameRule{regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`), "_"}
)

// problems gathers every fault of a configuration, so that one attempt shows them all.
type problems []error

func (p *problems) add(format string, args ...any) {
	switch {
	case len(*p) < maxProblems:
		*p = append(*p, fmt.Errorf(format, args...))
	case len(*p) == maxProblems:
		*p = append(*p, errors.New("there are more faults; mend these first"))
	}
}

func (p *problems) require(ok bool, format string, args ...any) {
	if !ok {
		p.add(format, args...)
	}
}

func (p *problems) requireOneOf(key, value string, allowed ...string) {
	p.require(slices.Contains(allowed, value), "%s: %q is not one of %s", key, value, strings.Join(allowed, ", "))
}

func (p *problems) requireName(key, value string, rule nameRule) {
	p.require(rule.pattern.MatchString(value),
		"%s: %q is not a usable name; begin with a letter, and use letters, digits and %s", key, value, rule.signs)
}

func (c *Config) validate() error {
	var p problems
	p.require(c.Version == fileVersion,
		"version: this release reads configuration version %d, not %d; for a later one, upgrade qstream",
		fileVersion, c.Version)
	p.requireName("cluster", c.Cluster, sourceName)
	p.requireName("scheduler", c.Scheduler, sourceName)
	p.requireName("topic_prefix", c.TopicPrefix, sourceName)
	p.requireOneOf("log_level", c.LogLevel, "debug", "info", "warn", "error")
	p.require(c.Snapshots.Interval >= time.Second, "snapshots.interval: must be at least 1s")
	if c.Timezone != "" {
		if _, err := c.Zone(); err != nil {
			p.add("%w", err)
		}
	}
	p.checkAddresses(c.Brokers, c.Listen)
	p.checkOpenSearchURL(c.OpenSearch.URL)
	p.require(c.Kafka.SessionTimeout >= 3*time.Second && c.Kafka.SessionTimeout <= time.Hour,
		"kafka.session_timeout: must be between 3s and 1h")
	p.checkSASL(c.Kafka.SASL)
	p.checkPriorities(c.Priority, c.Owners)
	p.checkSharing(c)
	p.requireName("nodes.resource", c.Nodes.Resource, pbsName)
	for _, attribute := range c.Attributes {
		p.requireName("attributes", attribute, pbsName)
	}
	p.checkClasses(c.Nodes.Classes)
	p.checkTariff(c)
	return errors.Join(p...)
}

func (p *problems) checkAddresses(brokers []string, listen string) {
	for _, broker := range brokers {
		_, port, err := net.SplitHostPort(broker)
		isURL := strings.Contains(port, "/")
		p.require(err == nil && !isURL, "brokers: %q is not host:port", broker)
	}
	if listen != "" {
		_, _, err := net.SplitHostPort(listen)
		p.require(err == nil, "listen: %q is not host:port, such as 127.0.0.1:8470", listen)
	}
}

// checkOpenSearchURL quotes neither the URL nor the parser's error, because they might hold a password.
func (p *problems) checkOpenSearchURL(text string) {
	if text == "" {
		return
	}
	address, err := url.Parse(text)
	switch {
	case err != nil, address.Scheme != "http" && address.Scheme != "https", address.Host == "":
		p.add("opensearch: expected a URL such as https://search.example.org:9200")
	case address.User != nil:
		p.add("opensearch: a password in the URL would show in the process list; " +
			"use opensearch.username with opensearch.password_file or QSTREAM_OPENSEARCH_PASSWORD")
	}
}

func (p *problems) checkSASL(sasl SASL) {
	if sasl.Mechanism == "" && sasl.Username == "" {
		return
	}
	p.requireOneOf("kafka.sasl.mechanism", sasl.Mechanism, Plain, Scram256, Scram512, MSKIAM)
	p.require(sasl.Mechanism == MSKIAM || sasl.Username != "", "kafka.sasl: needs a username")
}

func (p *problems) checkPriorities(priority policy.Priority, owners policy.Owners) {
	p.requireOneOf("priority.policy", priority.Policy, policy.Ladder, policy.Count, policy.NoPolicy)
	p.requireOneOf("priority.writer", priority.Writer, policy.Qalter, policy.Tclsh)
	p.requireName("priority.resource", priority.Resource, formulaName)
	p.requireName("owners.resource", owners.Resource, formulaName)
	p.require(priority.Resource != owners.Resource, "owners.resource: must differ from priority.resource")
	p.require(priority.Depth >= 1, "priority.depth: must be at least 1")
	if priority.CallsPerMinute < 1 || priority.CallsPerMinute > maxCallsPerMinute {
		p.add("priority.calls_per_minute: must be from 1 to %d, which leaves users a third of the ports; "+
			"for more alters, set priority.writer to tclsh", maxCallsPerMinute)
	}
}

func (p *problems) checkClasses(classes []nodeclass.Class) {
	names := map[string]bool{}
	queues := map[string]bool{}
	for _, class := range classes {
		p.requireName("nodes.classes.name", class.Name, pbsName)
		p.require(!names[class.Name], "nodes.classes: %q is defined twice; put all its hosts in one list", class.Name)
		names[class.Name] = true
		p.checkHostsAndOwners(class)
		if class.Queue == "" {
			continue
		}
		p.requireName("nodes.classes.queue", class.Queue, pbsName)
		p.require(!queues[class.Queue],
			"nodes.classes: two classes name the queue %q, which can default to only one", class.Queue)
		queues[class.Queue] = true
	}
}

func (p *problems) checkHostsAndOwners(class nodeclass.Class) {
	p.require(len(class.Hosts) > 0, "nodes.classes: %q has no hosts", class.Name)
	for _, host := range class.Hosts {
		if _, err := hostpattern.Parse(host); err != nil {
			p.add("nodes.classes: %s: %w", class.Name, err)
		}
	}
	for _, group := range class.Owners {
		if group == "" || strings.ContainsAny(group, ",:") {
			p.add("nodes.classes: %s: %q is not a group; give each owner as an item of its own", class.Name, group)
		}
	}
}
