package accounting

import (
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// A user chooses the number in depend=on:N. Past this many, a snapshot shows the job's release.
const mostAnnounced = 1000

// ParseDepend reads a job's depend attribute, such as "afterok:5.h@h:6.h@h,beforeany:9.h@h".
// It returns the jobs that this one awaits, and those that are to await this one.
//
// Whether a job must end well or badly is left out: the server deletes a job whose dependency has failed.
func ParseDepend(text string) (awaits, precedes []job.Dependency) {
	for clause := range strings.SplitSeq(text, ",") {
		kind, list, _ := strings.Cut(clause, ":")
		switch {
		case kind == "on":
			count, _ := strconv.Atoi(list) // the server has checked it
			awaits = append(awaits, make([]job.Dependency, min(max(count, 0), mostAnnounced))...)
		case strings.HasPrefix(kind, "after"):
			awaits = append(awaits, dependencies(list, kind == "after")...)
		case strings.HasPrefix(kind, "before"):
			precedes = append(precedes, dependencies(list, kind == "before")...)
		}
	}
	return awaits, precedes
}

func dependencies(list string, onStart bool) (found []job.Dependency) {
	// A server's port follows an escaped colon.
	for item := range strings.SplitSeq(strings.ReplaceAll(list, `\:`, "@"), ":") {
		id, _, _ := strings.Cut(item, "@")
		found = append(found, job.Dependency{Job: strings.Clone(id), OnStart: onStart})
	}
	return found
}
