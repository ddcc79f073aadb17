package gate

import (
	"fmt"

	"github.com/qstream-hpc/qstream/internal/pbs"
)

const (
	// Resource is what the gate's program gives a value to. No job asks for it.
	Resource = "qstream_gate"
	// Command is the subcommand of qstream that calls Pass. Installed scripts name it, so it must stay.
	Command = "pass-gate"
)

const script = `#!/bin/sh
# qstream's gate: it holds a scheduling cycle, for a second at most, until the priorities are current.
# "qstream setup --gate" wrote this file, and "qstream setup --remove" removes it.
#
# The scheduler sleeps for 250 ms if this script is still alive when its line has been read. So the line
# comes from the background, and if qstream is gone, only after a pause in which the script can end.
{ %s || { sleep 0.005; echo 0; }; } 2>/dev/null &
`

// Script is the program that a scheduler runs. Program is the path of qstream, and logs the accounting folder.
func Script(program string, dir Dir, scheduler, logs string) string {
	return fmt.Sprintf(script, pbs.CommandLine(pbs.Quote(program), Command, string(dir), scheduler, logs))
}
