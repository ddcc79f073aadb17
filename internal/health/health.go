// Package health gathers what the stages of one process say of themselves, for /readyz and the page.
package health

import (
	"maps"
	"sync"
)

// Registry holds the latest report of each stage. The zero Registry is ready, and safe for concurrent use.
type Registry struct {
	mu     sync.Mutex
	stages map[string]error
}

// Set records why a stage cannot do its work now, or nil when it can.
func (r *Registry) Set(stage string, problem error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stages == nil {
		r.stages = map[string]error{}
	}
	r.stages[stage] = problem
}

// All returns each stage's latest report.
func (r *Registry) All() map[string]error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.stages)
}
