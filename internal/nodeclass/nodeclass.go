// Package nodeclass sorts hosts into the site's classes by their names.
package nodeclass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/nodeclass/hostpattern"
)

// Set holds the site's classes. It is safe for concurrent use.
type Set struct {
	classes []class
}

type class struct {
	name     string
	patterns []hostpattern.Pattern
}

// New parses the classes' host patterns.
func New(nodes Nodes) (*Set, error) {
	set := &Set{}
	for _, configured := range nodes.Classes {
		c := class{name: configured.Name}
		for _, text := range configured.Hosts {
			pattern, err := hostpattern.Parse(text)
			if err != nil {
				return nil, fmt.Errorf("nodes.classes: %s: %w", c.name, err)
			}
			c.patterns = append(c.patterns, pattern)
		}
		set.classes = append(set.classes, c)
	}
	return set, nil
}

// Of returns a host's classes, in the order of the configuration. The name may be
// short or full. A vnode such as n1[0] has the classes of its host.
func (s *Set) Of(host string) (names []string) {
	host, _, _ = strings.Cut(host, "[")
	for _, c := range s.classes {
		if slices.ContainsFunc(c.patterns, func(p hostpattern.Pattern) bool { return p.Match(host) }) {
			names = append(names, c.name)
		}
	}
	return names
}
