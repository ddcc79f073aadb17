package wire

import (
	"cmp"
	"strings"
)

// DoorbellQueue holds the job that an earlier gate parked. Usage ignores it until setup has removed it.
const DoorbellQueue = "qstream_gate"

// State is where a live job stands.
type State string

const (
	// Queued jobs could start now.
	Queued State = "queued"
	// Held jobs wait for a release, a dependency, their start time or a route.
	Held State = "held"
	// Running includes jobs that are exiting.
	Running State = "running"
	// Suspended jobs have started, and do not count as running.
	Suspended State = "suspended"
)

// Job is a live job, as the server lists it or as the log shows it.
type Job struct {
	// ID is as logged. It is users' text until it has been checked.
	ID      string `json:"id"`
	User    string `json:"user"`
	Group   string `json:"group,omitempty"`
	Project string `json:"project,omitempty"`
	Queue   string `json:"queue"`
	State   State  `json:"state"`
	// Created is ctime in epoch seconds.
	Created int64  `json:"created"`
	Select  string `json:"select,omitempty"`
	// Subjobs is how many of an array's subjobs wait. The array is Queued or Held, whatever its subjobs
	// do. A subjob is a Job of its own only while it is running or suspended.
	Subjobs int `json:"subjobs,omitempty"`
	// Resources are the numbers and sizes of Resource_List, the rung among them.
	Resources Amounts `json:"resources,omitempty"`
	// Released is the resources_released of a suspended job. Without it the job has released everything.
	Released string `json:"released,omitempty"`

	// Priority is the job's own, which its owner sets with -p.
	Priority int `json:"priority,omitempty"`
	// InPlaceOf is set if the server lists the job out of the order of submission, as after qorder.
	// It names the job of the same user whose place this one has.
	InPlaceOf Submission `json:"in_place_of,omitzero"`
	// Awaits has the dependencies that are not met yet, of a job that is held for them.
	Awaits []Dependency `json:"awaits,omitempty"`
}

// Dependency is a job that another waits for.
type Dependency struct {
	// Job is empty for one that has yet to be submitted, as with depend=on:1.
	Job string `json:"job,omitempty"`
	// OnStart says that its start is enough. Otherwise it must end.
	OnStart bool `json:"on_start,omitempty"`
}

// Submission is a place in the order in which jobs were submitted.
type Submission struct {
	Created int64  `json:"created"`
	ID      string `json:"id"`
}

// Compare orders submissions. Time comes first because numbers wrap.
func (s Submission) Compare(other Submission) int {
	if s.Created != other.Created {
		return cmp.Compare(s.Created, other.Created)
	}
	return cmp.Or(cmp.Compare(digits(s.ID), digits(other.ID)), strings.Compare(s.ID, other.ID))
}

// Submission is the job's own place.
func (j *Job) Submission() Submission { return Submission{Created: j.Created, ID: j.ID} }

// Place is where the server has the job in its list.
func (j *Job) Place() Submission { return cmp.Or(j.InPlaceOf, j.Submission()) }

// IsArray reports whether the job is an array's parent.
func (j *Job) IsArray() bool { return strings.Contains(j.ID, "[]") }

// IsPending reports whether the job has yet to start.
func (j *Job) IsPending() bool { return j.State == Queued || j.State == Held }

// Waiting is how many starts the job still asks for.
func (j *Job) Waiting() int {
	switch {
	case j.State != Queued:
		return 0
	case j.IsArray():
		return j.Subjobs
	}
	return 1
}

// CompareOwnOrder orders one user's jobs as that user wants them to start.
func CompareOwnOrder(a, b *Job) int {
	if a.Priority != b.Priority {
		return cmp.Compare(b.Priority, a.Priority)
	}
	if order := a.Place().Compare(b.Place()); order != 0 {
		return order
	}
	return a.Submission().Compare(b.Submission())
}

func digits(id string) int { return len(id) - len(strings.TrimLeft(id, "0123456789")) }

// Amount is a quantity of a resource, as a count or in bytes.
type Amount struct {
	Name  string  `json:"n"`
	Value float64 `json:"v"`
}

// Compare orders amounts by name, then value.
func (a Amount) Compare(b Amount) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value))
}

// Amounts is a list and not a map, which would double the memory of a live job.
type Amounts []Amount

// Get returns the amount of a resource, and whether there is one.
func (a Amounts) Get(name string) (float64, bool) {
	for _, amount := range a {
		if amount.Name == name {
			return amount.Value, true
		}
	}
	return 0, false
}

// Parts cuts a list of jobs, or of pointers to them, into pieces of about half a megabyte, one for
// each message. An empty list is one piece.
func Parts[J interface{ encodedSize() int }](jobs []J) (parts [][]J) {
	const partBytes = 512 << 10
	first, size := 0, 0
	for i, job := range jobs {
		if size > partBytes {
			parts, first, size = append(parts, jobs[first:i]), i, 0
		}
		size += job.encodedSize()
	}
	return append(parts, jobs[first:])
}

func (j Job) encodedSize() int {
	const jobBytes, amountBytes, dependencyBytes = 250, 24, 64
	texts := len(j.Select) + len(j.Released)
	return jobBytes + texts + amountBytes*len(j.Resources) + dependencyBytes*len(j.Awaits)
}
