package nodeclass

import "slices"

// Nodes sorts the site's hosts into classes.
type Nodes struct {
	// Resource is the host resource that carries a node's classes.
	Resource string     `key:"resource"`
	Classes  []Class    `key:"classes"`
	Capacity []Capacity `key:"capacity"`
}

// Capacity is the size of a cluster, or of one of its classes. One that names no cluster is that of each.
type Capacity struct {
	Cluster string `key:"cluster"`
	Class   string `key:"class"`
	CPUs    int    `key:"ncpus"`
}

// CPUs is the configured size of a cluster's class, or with "" of all of it. It is 0 if there is none.
func (n Nodes) CPUs(cluster, class string) (cpus int) {
	for _, capacity := range n.Capacity {
		switch {
		case capacity.Class != class:
		case capacity.Cluster == cluster:
			return capacity.CPUs
		case capacity.Cluster == "":
			cpus = capacity.CPUs
		}
	}
	return cpus
}

// ClassNames is the set of the classes' names.
func (n Nodes) ClassNames() map[string]bool {
	names := map[string]bool{}
	for _, class := range n.Classes {
		names[class.Name] = true
	}
	return names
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

// Owned leaves out the classes that have no owners.
func (n Nodes) Owned() Nodes {
	n.Classes = slices.DeleteFunc(slices.Clone(n.Classes), func(class Class) bool { return len(class.Owners) == 0 })
	return n
}
