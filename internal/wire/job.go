package wire

import (
	"cmp"
	"strings"
)

// DoorbellQueue holds the parked job with which the gate wakes the scheduler. Usage ignores it.
// The job is DoorbellUser's, since PBS takes none from root by default.
const (
	DoorbellQueue = "qstream_gate"
	DoorbellUser  = "daemon"
)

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
	ID    string `json:"id"`
	User  string `json:"user"`
	Group string `json:"group,omitempty"`
	Queue string `json:"queue"`
	State State  `json:"state"`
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
}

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

// CompareSubmission orders jobs as they were submitted. Time comes first because numbers wrap.
func CompareSubmission(a, b *Job) int {
	return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(digits(a.ID), digits(b.ID)), strings.Compare(a.ID, b.ID))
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
	const jobBytes, amountBytes = 200, 24
	return jobBytes + len(j.Select) + len(j.Released) + amountBytes*len(j.Resources)
}
