package pbs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// listedJob is what a listing says of one job.
type listedJob struct {
	id         string
	attributes map[string]string
	// resources have the keys that they have in the log.
	resources job.Attrs
}

// get returns a copy, so that a job does not keep the listing's lines in memory.
func (l *listedJob) get(attribute string) string { return strings.Clone(l.attributes[attribute]) }

func (l *listedJob) addResource(name, text string) {
	if name == "select" {
		l.attributes["select"] = text
	}
	l.resources = append(l.resources, job.Attr{Key: accounting.Requested + name, Value: text})
}

// live describes the job, and says whether it counts as a live job of its own.
func (l *listedJob) live() (live job.Live, counts bool, err error) {
	live = l.request()
	switch state := l.get("job_state"); state {
	case "F", "M", "X":
		return live, false, nil
	case "R", "E":
		live.State = job.Running
	case "S", "U":
		live.State = job.Suspended
		live.Released = l.get("resources_released")
	case "Q", "B", "H", "W", "T":
		if _, isSubjob := job.ParentOf(l.id); isSubjob {
			return live, false, nil // its parent counts it
		}
		live.State = l.pendingState()
		live.Note = l.note()
		if l.get("Hold_Types") == "s" { // held for nothing but its dependencies
			live.Awaits, _ = accounting.ParseDepend(l.get("depend"))
		}
	default:
		return live, false, fmt.Errorf("job %.40q has the unknown state %.10q", l.id, state)
	}
	if live.User == "" {
		return live, false, fmt.Errorf("job %.40q has no owner", l.id)
	}
	isExitingParent := live.IsArray() && !live.IsPending() // which holds nothing
	return live, !isExitingParent, nil
}

// request is all that does not depend on the job's state.
func (l *listedJob) request() job.Live {
	owner, _, _ := strings.Cut(l.get("Job_Owner"), "@")
	live := job.Live{
		ID:          strings.Clone(l.id),
		User:        cmp.Or(l.get("euser"), owner),
		Group:       l.get("egroup"),
		Project:     l.get("project"),
		AccountName: l.get("Account_Name"),
		Queue:       l.get("queue"),
		Select:      l.get("select"),
		Resources:   accounting.AmountsOf(l.resources),
		Subjobs:     accounting.ArraySize(l.get("array_indices_remaining")),
	}
	live.Priority, _ = strconv.Atoi(l.get("Priority")) // one that is unset is 0
	if created, err := time.Parse(time.ANSIC, l.get("ctime")); err == nil {
		live.Created = created.Unix()
	}
	return live
}

// note is nil if the scheduler has said nothing.
func (l *listedJob) note() *job.Note {
	const longestComment = 500 // a hook or an operator can write any
	comment := l.attributes["comment"]
	note := job.Note{Comment: unique.Make(strings.ToValidUTF8(comment[:min(len(comment), longestComment)], "")).Value()}
	if start, err := time.Parse(time.ANSIC, l.attributes["estimated.start_time"]); err == nil {
		note.EstimatedStart = start.Unix()
	}
	if note == (job.Note{}) {
		return nil
	}
	return &note
}

// pendingState tells a job that could start now from one that waits for something else first.
func (l *listedJob) pendingState() job.State {
	state := l.get("job_state")
	hasHold := cmp.Or(l.get("Hold_Types"), "n") != "n"
	awaitsRoute := l.get("queue_type") == "R"
	if (state == "Q" || state == "B") && !hasHold && !awaitsRoute {
		return job.Queued
	}
	return job.Held
}

// notePlaces marks the jobs that qorder or qmove has put out of their user's order of submission.
// The order of the listing is the server's, and unlike queue_rank it is not only for managers.
func notePlaces(listed []job.Live) {
	pending := map[string][]*job.Live{}
	for i := range listed {
		if j := &listed[i]; j.IsPending() {
			pending[j.User] = append(pending[j.User], j)
		}
	}
	for _, jobs := range pending {
		places := make([]job.Submission, len(jobs))
		for i, j := range jobs {
			places[i] = j.Submission()
		}
		slices.SortFunc(places, job.Submission.Compare)
		for i, j := range jobs {
			if places[i] != j.Submission() {
				j.InPlaceOf = places[i]
			}
		}
	}
}
