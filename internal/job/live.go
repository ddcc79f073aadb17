package job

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

// Live is a job that has not ended, as the server lists it or as the log shows it.
type Live struct {
	// ID is as logged. It is users' text until it has been checked.
	ID      string `json:"id"`
	User    string `json:"user"`
	Group   string `json:"group,omitempty"`
	Project string `json:"project,omitempty"`
	// AccountName is what qsub -A gave.
	AccountName string `json:"account,omitempty"`
	Queue       string `json:"queue"`
	State       State  `json:"state"`
	// Created is ctime in epoch seconds.
	Created int64  `json:"created"`
	Select  string `json:"select,omitempty"`
	// Subjobs is how many of an array's subjobs wait. The array is Queued or Held, whatever its subjobs
	// do. A subjob is a Live of its own only while it is running or suspended.
	Subjobs int `json:"subjobs,omitempty"`
	// Resources are the numbers and sizes of Resource_List, the rung among them.
	Resources Amounts `json:"resources,omitempty"`
	// WholeNodes has the totals that a started job holds, where its nodes have more than it asked for.
	// Only the log tells them, so they are in no message.
	WholeNodes Amounts `json:"-"`
	// Released is the resources_released of a suspended job. Without it the job has released everything.
	Released string `json:"released,omitempty"`

	// Priority is the job's own, which its owner sets with -p.
	Priority int `json:"priority,omitempty"`
	// InPlaceOf is set if the server lists the job out of the order of submission, as after qorder.
	// It names the job of the same user whose place this one has.
	InPlaceOf Submission `json:"in_place_of,omitzero"`
	// Awaits has the dependencies that are not met yet, of a job that is held for them.
	Awaits []Dependency `json:"awaits,omitempty"`
	// Note is only in a snapshot. Usage drops it, or each cycle of the scheduler would change all jobs.
	Note *Note `json:"note,omitempty"`
}

// Note is what the scheduler says of a job that waits.
type Note struct {
	Comment string `json:"comment,omitempty"`
	// EstimatedStart is in epoch seconds, or 0.
	EstimatedStart int64 `json:"estimated_start,omitempty"`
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
func (j *Live) Submission() Submission { return Submission{Created: j.Created, ID: j.ID} }

// Place is where the server has the job in its list.
func (j *Live) Place() Submission { return cmp.Or(j.InPlaceOf, j.Submission()) }

// IsArray reports whether the job is an array's parent.
func (j *Live) IsArray() bool { return IsArrayParent(j.ID) }

// IsPending reports whether the job has yet to start.
func (j *Live) IsPending() bool { return j.State == Queued || j.State == Held }

// Waiting is how many starts the job still asks for.
func (j *Live) Waiting() int {
	switch {
	case j.State != Queued:
		return 0
	case j.IsArray():
		return j.Subjobs
	}
	return 1
}

// EncodedSize is about the length of the job's JSON.
// Its receiver is a value, so that lists of jobs and lists of pointers can be measured alike.
func (j Live) EncodedSize() int {
	const jobBytes, amountBytes, dependencyBytes = 250, 24, 64
	texts := len(j.Select) + len(j.Released)
	return jobBytes + texts + amountBytes*len(j.Resources) + dependencyBytes*len(j.Awaits)
}

// CompareOwnOrder orders one user's jobs as that user wants them to start.
func CompareOwnOrder(a, b *Live) int {
	if a.Priority != b.Priority {
		return cmp.Compare(b.Priority, a.Priority)
	}
	if order := a.Place().Compare(b.Place()); order != 0 {
		return order
	}
	return a.Submission().Compare(b.Submission())
}

func digits(id string) (count int) {
	for count < len(id) && '0' <= id[count] && id[count] <= '9' {
		count++
	}
	return count
}
