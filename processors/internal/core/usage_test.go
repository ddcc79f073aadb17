package core

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// serversView counts a listing in another way than the product: as JSON, and each subjob by its own entry.
func serversView(t *testing.T, listing string) (started, all map[string]simulate.Usage) {
	var view struct {
		Jobs map[string]struct {
			Owner string `json:"Job_Owner"`
			State string `json:"job_state"`
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(listing), &view))
	started, all = map[string]simulate.Usage{}, map[string]simulate.Usage{}
	for id, j := range view.Jobs {
		user, _, _ := strings.Cut(j.Owner, "@")
		usage := all[user]
		countOf := map[string]*int{"R": &usage.Running, "E": &usage.Running, "S": &usage.Suspended, "Q": &usage.Queued}
		count := countOf[j.State]
		if count == nil || strings.Contains(id, "[]") {
			continue
		}
		*count++
		all[user] = usage
		usage.Queued = 0
		if usage != (simulate.Usage{}) {
			started[user] = usage
		}
	}
	return started, all
}

func TestUsageAgreesWithTheServer(t *testing.T) {
	files, _ := filepath.Glob(testenv.Testdata("openpbs", "*", "*after-line-*.json"))
	testenv.Equal(t, "recordings", len(files), 9)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			log := recorded(t)
			if strings.Contains(file, "four-users") {
				log = testenv.Read(t, filepath.Join(filepath.Dir(file), "20261225"))
			}
			lines, _ := strconv.Atoi(regexp.MustCompile(`line-(\d+)`).FindStringSubmatch(file)[1])
			r := newRig(t)
			r.feed(strings.Join(strings.SplitAfter(log, "\n")[:lines], ""))
			started, all := serversView(t, testenv.Read(t, file))

			fromLog := map[string]simulate.Usage{}
			for user, usage := range r.counts() {
				usage.Queued = 0
				if usage != (simulate.Usage{}) {
					fromLog[user] = usage
				}
			}
			testenv.Equal(t, "from the log alone", fromLog, started)
			if lines == 87 {
				testenv.Equal(t, "four users", fromLog, map[string]simulate.Usage{
					"alice": {Running: 4}, "bob": {Running: 3}, "carol": {Running: 2}, "dave": {Running: 1},
				})
			}
			jobs, err := pbs.ReadListing(strings.NewReader(testenv.Read(t, file)))
			testenv.Must(t, err)
			r.snapshot(r.end, jobs)
			testenv.Equal(t, "with the snapshot", r.counts(), all)
		})
	}
}
