//go:build pbs

package acceptance_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// record is a line of the log, which tests read to spare the server's ports.
type record struct{ kind, id, user, text string }

func (s server) records() (records []record) {
	files, _ := filepath.Glob(filepath.Join(s.logs, "*"))
	for _, file := range files {
		for line := range strings.Lines(testenv.Read(s.t, file)) {
			if parts := strings.SplitN(line, ";", 4); len(parts) == 4 {
				user, _, _ := strings.Cut(strings.TrimPrefix(parts[3], "user="), " ")
				records = append(records, record{parts[1], parts[2], user, parts[3]})
			}
		}
	}
	return records
}

// startsAfter returns the starts of jobs and subjobs that follow the first records of the log.
func (s server) startsAfter(records int) []record {
	return slices.DeleteFunc(s.records()[records:], func(r record) bool {
		return r.kind != "S" || strings.Contains(r.id, "[]")
	})
}

// starts waits for the next n starts after an action.
func (s server) starts(n int, action func()) (started []record) {
	s.t.Helper()
	before := len(s.records())
	action()
	testenv.Eventually(s.t, fmt.Sprint(n, " starts"), func() bool {
		started = s.startsAfter(before)
		return len(started) >= n
	})
	return started[:n]
}

func idsOf(records []record) (ids []string) {
	for _, r := range records {
		ids = append(ids, r.id)
	}
	return ids
}

func usersOf(records []record) string {
	counts := map[string]int{}
	for _, r := range records {
		counts[r.user]++
	}
	return fmt.Sprint(counts)
}

// awaitRungs waits until the last alter of each job has given it a rung: first, and so on upwards.
func (s server) awaitRungs(first int, ids ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("rungs from %d on %.100s", first, fmt.Sprint(ids)), func() bool {
		last := map[string]string{}
		for _, r := range s.records() {
			if r.kind == "a" && strings.Contains(r.text, "jobs_running=") {
				last[r.id] = r.text
			}
		}
		for i, id := range ids {
			if !slices.Contains(strings.Fields(last[id]), fmt.Sprint("Resource_List.jobs_running=", first+i)) {
				return false
			}
		}
		return true
	})
}
