package acceptance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// This file makes accounting logs.

// lifecycle is a recorded log of 105 runs.
func lifecycle(t testing.TB) string {
	return testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
}

// ended is the end record of one of ada's jobs, which ran for half an hour.
func ended(id int, attributes string) string {
	const format = "12/25/2026 10:00:00;E;%d.h;user=ada group=eng ctime=1798190000 start=1798191000 " +
		"%s end=1798192800 Exit_status=0\n"
	return fmt.Sprintf(format, id, attributes)
}

// log appends records, each spelled as its type, id and user.
func (s *site) log(records ...string) {
	const attributes = "queue=workq ctime=1798190000 etime=1798190000 start=1798191000 " +
		"Resource_List.jobs_running=100000 end=1798192800 "
	text := ""
	for _, record := range records {
		words := strings.Fields(record)
		kind, id, user := words[0], words[1], words[2]
		if !strings.Contains(id, ".") {
			id += ".pbs1"
		}
		text += fmt.Sprintf("12/25/2026 10:00:00;%s;%s;user=%s %s\n", kind, id, user, attributes)
	}
	s.appendLog("20261225", text)
}

// simulation writes a made-up cluster's log into a site's folder.
type simulation struct {
	*simulate.Cluster
	site   *site
	folder simulate.Folder
}

func (s *site) simulate(options simulate.Options) *simulation {
	s.set("prices", s.file("prices.csv", simulate.Prices))
	return &simulation{Cluster: simulate.New(options), site: s, folder: simulate.Folder{Path: s.logs}}
}

// write goes on until the log has gained at least so many records, and so many runs.
func (m *simulation) write(records, runs int64) {
	records += m.Records()
	runs += m.Runs()
	for m.Records() < records || m.Runs() < runs {
		record, _ := m.Next()
		testenv.Must(m.site.t, m.folder.Add(record))
	}
	testenv.Must(m.site.t, m.folder.Flush())
}
