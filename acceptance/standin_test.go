package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// standIn is PBS's commands as scripts. A file status.ID or status.all makes an alter fail with
// PBS's error number, a file frozen makes it hang, and qstat prints the file listing.
// The session's Tcl runs in a real tclsh.
type standIn struct{ *site }

func (s *site) withStandIn(writer string) standIn {
	s.file("pbs.conf", fmt.Sprintf("PBS_EXEC=%s\nPBS_HOME=%[1]s\nPBS_SERVER=pbs1\n", s.dir))
	script := func(name, text string) { s.file("bin/"+name, "#!/bin/sh\ncd "+s.dir+"\n"+text) }
	script("qstat", `[ "$1" = -B ] && exec printf 'Server: pbs1\n    query_other_jobs = True\n'; exec cat listing`)
	script("qselect", "")
	script("qmgr", `printf 'Server pbs1\n    job_sort_formula = -jobs_running\nQueue workq\n    started = True\n'`)
	script("alter", `while [ -e frozen ]; do sleep 0.05; done
error=$(grep -hs . "status.$1" status.all | head -n 1); echo "$1 $2 ${error:=0}" >>alters; echo "$error"`)
	script("qalter", `exit $(($(bin/alter "$3" "${2#*=}") % 256))`)
	s.file("pbs.tcl", `
proc pbsconnect {} { set ::pbs_errno 0 }
proc pbsalterjob {id changes} { set ::pbs_errno [exec bin/alter $id [lindex $changes 0 2]] }
`)
	if writer == "tclsh" {
		script("pbs_tclsh", "cat pbs.tcl - | "+testenv.Tool(s.t, "tclsh"))
	}
	s.file("alters", "")
	return standIn{s.set("priority", "true", "priority_writer", writer)}
}

// alters are "ID VALUE ERROR", in order.
func (s standIn) alters() []string {
	text := testenv.Read(s.t, filepath.Join(s.dir, "alters"))
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
}

// awaitValues waits until exactly these jobs have been altered with success, and last to these values.
func (s standIn) awaitValues(want map[string]int) {
	s.t.Helper()
	values := map[string]int{}
	defer func() { testenv.Equal(s.t, "values", values, want) }()
	testenv.Eventually(s.t, "the values", func() bool {
		for _, alter := range s.alters() {
			var id string
			var value, failure int
			if _, err := fmt.Sscan(alter, &id, &value, &failure); err == nil && failure == 0 {
				values[strings.TrimSuffix(id, ".pbs1")] = value
			}
		}
		return fmt.Sprint(values) == fmt.Sprint(want)
	})
}

func (s standIn) remove(name string) { testenv.Must(s.t, os.Remove(filepath.Join(s.dir, name))) }
