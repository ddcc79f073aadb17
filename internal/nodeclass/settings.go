package nodeclass

import "slices"

// Nodes sorts the site's hosts into classes.
type Nodes struct {
	// Resource is the host resource that carries a node's classes.
	Resource string  `key:"resource"`
	Classes  []Class `key:"classes"`
}

// Class is a set of hosts, perhaps owned by some Unix groups.
type Class struct {
	Name string `key:"name"`
	// Hosts are names, globs (gpu*) and ranges (n[001-018]).
	Hosts  []string `key:"hosts"`
	Owners []string `key:"owners"`
	// Queue names a queue whose jobs default to this class.
	Queue string `key:"queue"`
}

// HasOwners reports whether owner priority is on.
func (n Nodes) HasOwners() bool {
	return slices.ContainsFunc(n.Classes, func(class Class) bool { return len(class.Owners) > 0 })
}
