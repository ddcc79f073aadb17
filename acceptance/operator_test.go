package acceptance_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

// This file does what an operator does: has accidents, and follows remedies.

func (s *site) servingIndex() string {
	var indices map[string]any
	testenv.Eventually(s.t, "the index", func() bool {
		return s.trySearch(http.MethodGet, "/"+s.alias()+"/_alias", "", &indices) == nil
	})
	return slices.Collect(maps.Keys(indices))[0]
}

func (s *site) deleteIndex() { s.search(http.MethodDelete, "/"+s.servingIndex(), "", nil) }

// copyIndex stands in for a snapshot. PutBack gives the copy the index's own name again, as a restore does.
func (s *site) copyIndex() (putBack func()) {
	index := s.servingIndex()
	backup := "backup_" + s.cluster
	s.search(http.MethodPut, "/"+index+"/_settings", `{"index.blocks.write":true}`, nil)
	s.search(http.MethodPost, "/"+index+"/_clone/"+backup, "", nil)
	s.search(http.MethodPut, "/"+index+"/_settings", `{"index.blocks.write":null}`, nil)
	return func() {
		body := `{"settings":{"index.blocks.write":null},"aliases":{"` + s.alias() + `":{"is_write_index":true}}}`
		testenv.Eventually(s.t, "the copy to be put back before the sink begins another index", func() bool {
			s.deleteIndex()
			return s.trySearch(http.MethodPost, "/"+backup+"/_clone/"+index, body, nil) == nil
		})
		s.search(http.MethodDelete, "/"+backup, "", nil)
	}
}

func (s *site) deleteTopic(admin *kadm.Client, topic string) {
	_, err := admin.DeleteTopic(s.t.Context(), s.topic(topic))
	testenv.Must(s.t, err)
}

// resetToEnd waits until the group has no members, as Kafka's tool needs.
func (s *site) resetToEnd(admin *kadm.Client, group, topic string) {
	testenv.Eventually(s.t, "the group to be empty", func() bool {
		ends, err := admin.ListEndOffsets(s.t.Context(), s.topic(topic))
		return err == nil && ends.Error() == nil &&
			admin.CommitAllOffsets(s.t.Context(), s.topic(group), ends.Offsets()) == nil
	})
}

// trimRaw deletes up to so many of the oldest lines that each partition still has.
func (s *site) trimRaw(admin *kadm.Client, lines int64) {
	testenv.Eventually(s.t, "the raw topic to be trimmed", func() bool {
		starts, startsErr := admin.ListStartOffsets(s.t.Context(), s.topic("raw"))
		ends, endsErr := admin.ListEndOffsets(s.t.Context(), s.topic("raw"))
		if errors.Join(startsErr, endsErr, starts.Error(), ends.Error()) != nil {
			return false
		}
		var before kadm.Offsets
		starts.Each(func(start kadm.ListedOffset) {
			end, _ := ends.Lookup(start.Topic, start.Partition)
			before.AddOffset(start.Topic, start.Partition, min(start.Offset+lines, end.Offset), -1)
		})
		deleted, err := admin.DeleteRecords(s.t.Context(), before)
		return err == nil && deleted.Error() == nil
	})
}

// produceAll sends the logs, which have so many lines, and runs no other stage.
func (s *site) produceAll(admin *kadm.Client, lines int64) {
	producer := s.start("produce")
	testenv.Eventually(s.t, "the lines", func() bool { return s.ends(admin, "raw") == lines })
	producer.stop()
}

// otherServer has a log of the day on which a simulation begins. It begins a little later than that.
func (s *site) otherServer(seed uint64) *site {
	other := s.sibling()
	cluster := simulate.New(simulate.Options{Seed: seed})
	for i := range 400 {
		if record, _ := cluster.Next(); i >= 20 {
			other.appendLog(record.File(), strings.ReplaceAll(string(record.Line), ".pbs1", fmt.Sprint(".other", seed)))
		}
	}
	return other
}

// writeNextYear writes the next records as a server does whose clock is a year ahead, and returns their file's path.
func (m *simulation) writeNextYear(records int) string {
	const layout = "01/02/2006"
	nextYear := time.Now().AddDate(1, 0, 0)
	var text string
	for range records {
		record, _ := m.Next()
		text += nextYear.Format(layout) + string(record.Line[len(layout):])
	}
	return m.site.writeLog(nextYear.Format("20060102"), text)
}

func isEnd(line string) bool { return strings.Contains(line, ";E;") }

// editNewestLog replaces the file as sed -i does.
func (s *site) editNewestLog(edit func(lines []string) []string) {
	names, err := filepath.Glob(filepath.Join(s.logs, "2*"))
	testenv.Must(s.t, err)
	path := slices.Max(names)
	edited := edit(slices.Collect(strings.Lines(testenv.Read(s.t, path))))
	testenv.Must(s.t, os.Rename(s.file("edited", strings.Join(edited, "")), path))
}

// removeAnEnd takes the last end out of the newest log, and returns the job's number.
func (s *site) removeAnEnd() (jobID string) {
	s.editNewestLog(func(lines []string) []string {
		for i, line := range slices.Backward(lines) {
			if isEnd(line) {
				jobID, _, _ = strings.Cut(strings.Split(line, ";")[2], ".")
				return slices.Delete(lines, i, i+1)
			}
		}
		return lines
	})
	return jobID
}

var printedCommand = regexp.MustCompile(`qstream ((?:\S+ ){1,3}--cluster \S+ --scheduler [\w-]+)`)

// obey runs the commands that a text gives, and those that they give in turn. It returns what they printed.
func (s *site) obey(text string) (printed string) {
	s.t.Helper()
	for _, match := range printedCommand.FindAllStringSubmatch(text, -1) {
		args := strings.Fields(match[1])
		if args[0] != "verify" {
			printed += s.run(args...)
			continue
		}
		verdict := s.start(args...).expect(1)
		printed += verdict + s.obey(verdict)
	}
	return printed
}

// withoutIdle leaves out the users who hold nothing. The topic keeps their last word, and convert may never know them.
func withoutIdle(usage map[string]schemas.Usage) map[string]schemas.Usage {
	maps.DeleteFunc(usage, func(_ string, u schemas.Usage) bool { return u.Running+u.Suspended+u.Queued == 0 })
	return usage
}

// awaitWhole waits until the index and usage equal convert, and then has verify agree.
func (s *site) awaitWhole() {
	s.t.Helper()
	runs := len(s.digests("convert", "--to", "jobs"))
	s.awaitCount(runs)
	var err error
	defer func() {
		if err != nil {
			s.t.Log(err)
		}
	}()
	testenv.Eventually(s.t, "the index and usage to equal convert", func() bool {
		if err = errors.Join(s.checkIndex(), s.checkUsage()); err != nil {
			time.Sleep(500 * time.Millisecond) // each look starts three commands
		}
		return err == nil
	})
	s.run("verify")
}
