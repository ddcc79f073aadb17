package acceptance_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

type jobAnswer struct {
	ID, State, Summary string
	Cost               float64
	Array              *struct{ Runs int }
	Runs               []struct {
		RunID   string `json:"run_id"`
		Outcome string
		Charges []struct{ Amount float64 }
	}
}

// The recording has requeues, suspensions, released nodes, arrays and records of several lines.
func TestEachRecordedJobHasItsDocumentsRunsFromTheFilesAndFromAServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.set("config", s.file("qstream.yaml", "costs: {rates: [{core_hour: 360}]}\n"))
	s.writeLog("20261225", lifecycle(t))
	type want struct {
		cost float64
		runs []string
	}
	byNumber := map[string]*want{}
	for line := range strings.Lines(s.run("convert", "--to", "jobs", s.logs)) {
		var document struct {
			JobID   string `json:"job_id"`
			RunID   string `json:"run_id"`
			Outcome string
			Cost    float64
		}
		testenv.Must(t, json.Unmarshal([]byte(line), &document))
		number, _, _ := strings.Cut(document.JobID, "[")
		if byNumber[number] == nil {
			byNumber[number] = &want{}
		}
		byNumber[number].cost += document.Cost
		byNumber[number].runs = append(byNumber[number].runs, document.RunID+" "+document.Outcome)
	}
	_, page := s.serve("run")
	c := newAPIClient(t, page)
	c.await("/status", "read to its end")
	c.await("/spend", `"sum":{"jobs":105,`)

	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		var fromFiles, fromServer jobAnswer
		testenv.Must(t, json.Unmarshal([]byte(s.run("job", number, s.logs, "--format", "json")), &fromFiles))
		c.ask("/jobs/"+url.PathEscape(number+".pbs1"), &fromServer)
		testenv.Equal(t, "job "+number, fromServer, fromFiles)
		within(t, "the cost of job "+number, fromFiles.Cost, byNumber[number].cost, 1e-9)
		if fromFiles.Array != nil {
			testenv.Equal(t, "the runs of array "+number, fromFiles.Array.Runs, len(byNumber[number].runs))
			continue
		}
		var runs []string
		for _, run := range fromFiles.Runs {
			runs = append(runs, fmt.Sprint(run.RunID, " ", run.Outcome))
		}
		testenv.Equal(t, "the runs of job "+number, runs, byNumber[number].runs)
	}
}

func TestAWaitingJobIsPlacedFromTheFilesAndFromTheRawTopic(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	s.log("S 1 ada", "Q 2 ada", "Q 3 bob")
	s.appendLog("20261225", "12/25/2026 10:00:01;a;2.pbs1;Resource_List.jobs_running=1\n"+
		"12/25/2026 10:00:01;a;3.pbs1;Resource_List.jobs_running=0\n")
	want := []string{
		"place 2 of 2", "first of theirs is job 3, by bob, who runs 0 jobs", "Its rung is 1", "ada runs 1 job,",
	}
	testenv.Contains(t, s.run("job", "2", s.logs), want...)

	running, page := s.serve("run")
	newAPIClient(t, page).await("/jobs/2", "not seen to set priorities")
	testenv.Contains(t, s.run("job", "2"), want...)
	running.stop()
	testenv.Contains(t, s.fail(1, "job", "2", "--server", page), "qstream does not answer")
	testenv.Contains(t, s.fail(2, "job", "ada"), "is not a job's id")
}
