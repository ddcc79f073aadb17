package lookup

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
)

// pbsExits are PBS's own statuses, from its job.h. Torque gives other meanings to those below -3.
var pbsExits = map[int]string{
	-1: "the node could not start it", -2: "the node could not start it", -3: "the node refused to start it",
	-4: "its node was restarted", -10: "its user or group is not known on the node", -11: "it was rerun, as by qrerun",
	-12: "it was checkpointed", -14: "one of its nodes failed",
	-16: "a hook refused to start it", -17: "a hook refused to start it",
	-18: "a hook asked for that", -19: "a hook asked for its deletion", -20: "its first node failed",
	-22: "a hook failed", -24: "it used more CPUs than it asked for", -25: "it used more CPUs than it asked for",
	-26: "it used more virtual memory than it asked for", -27: "it used more memory than it asked for",
	-28: "it used more CPU time than it asked for", -29: "it ran out of walltime", -30: "its nodes could not join it",
}

var torqueExits = map[int]string{
	-1: pbsExits[-1], -2: pbsExits[-2], -3: pbsExits[-3], -4: pbsExits[-4],
	-10: pbsExits[-27], -11: pbsExits[-29], -12: pbsExits[-28],
}

func outcomeInWords(run *job.Run, described *Run) string {
	length := table.Duration(described.Seconds)
	switch {
	case described.isSuspended:
		return fmt.Sprintf("It is suspended, %s after it started on %s.", length, hostsInWords(run.Hosts))
	case run.Outcome == job.StillRunning:
		return fmt.Sprintf("It has been running for %s, on %s.", length, hostsInWords(run.Hosts))
	case run.EndUnknown:
		return "It started, and the log does not say when or how it ended."
	case run.Outcome == job.Completed:
		return fmt.Sprintf("It completed after %s.", length)
	case run.Outcome == job.Deleted:
		return fmt.Sprintf("It was deleted after %s.", length)
	case run.Outcome == job.Lost:
		return fmt.Sprintf("The server gave it up after %s, as it does when a node fails.", length)
	case run.Outcome == job.Requeued:
		return fmt.Sprintf("It was requeued after %s%s.", length, causeOf(run))
	}
	return fmt.Sprintf("It failed after %s%s.", length, causeOf(run))
}

// causeOf follows a sentence. It is empty if the log does not tell.
func causeOf(run *job.Run) string {
	status, err := strconv.Atoi(run.Attrs.Get("Exit_status"))
	if err != nil || status == 0 {
		return ""
	}
	exits := pbsExits
	if run.Attrs.Get("exec_vnode") == "" {
		exits = torqueExits
	}
	// PBS adds 256 to the signal that killed a job, and a shell 128 to that of its last command.
	const highestSignal = 31
	signal := syscall.Signal(status % 128)
	switch {
	case exits[status] != "":
		return fmt.Sprintf(": %s (status %d)", exits[status], status)
	case status > 256 && status <= 256+highestSignal:
		return fmt.Sprintf(": it was killed by signal %d, %s (status %d)", signal, unix.SignalName(signal), status)
	case status > 128 && status <= 128+highestSignal:
		return fmt.Sprintf(", with status %d: most likely a command was killed by %s", status, unix.SignalName(signal))
	}
	return fmt.Sprintf(", with exit status %d", status)
}

func hostsInWords(hosts []string) string {
	const shown = 4
	switch {
	case len(hosts) == 0:
		return "nodes that the log does not name"
	case len(hosts) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:shown], ", "), len(hosts)-shown)
	}
	return strings.Join(hosts, ", ")
}
