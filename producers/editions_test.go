package producers

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// linesOn has a record of each job, at noon of a day.
func linesOn(day time.Time, jobIDs ...string) (text string) {
	for _, id := range jobIDs {
		text += day.Format("01/02/2006") + " 12:00:00;Q;" + id + ".h;queue=workq\n"
	}
	return text
}

const someName = "20260901"

func linesOf(jobIDs ...string) string {
	return linesOn(time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC), jobIDs...)
}

// editions is the text of each, in the order in which they began.
func (s *site) editions() (texts []string) {
	place := map[string]int{}
	for _, line := range s.lines() {
		if _, found := place[string(line.File)]; !found {
			place[string(line.File)] = len(texts)
			texts = append(texts, "")
		}
		texts[place[string(line.File)]] += string(line.Text) + "\n"
	}
	return texts
}

// replace puts another file under a name, as sed -i does.
func (s *site) replace(name, text string) {
	s.add("sed", text)
	testenv.Must(s.t, os.Rename(s.path("sed"), s.path(name)))
}

func (s *site) overwrite(name, text string) {
	testenv.Must(s.t, os.WriteFile(s.path(name), []byte(text), 0o644))
}

func TestAnEditedLogIsSentAgainAndLosesNoLaterLine(t *testing.T) {
	t.Parallel()
	edits := map[string]string{
		"shorter": linesOf("1", "3"), "longer": linesOf("1", "2222", "3"), "grown since": linesOf("1", "3", "44", "5"),
	}
	ways := map[string]func(*site, string, string){"new": (*site).replace, "old": (*site).overwrite}
	for what, edited := range edits {
		for how, edit := range ways {
			t.Run(what+" in the "+how+" file", func(t *testing.T) {
				s := newSite(t)
				s.add(someName, linesOf("1", "2", "3"))
				p := s.open()
				s.pass(p)
				edit(s, someName, edited)
				s.pass(p)
				s.add(someName, linesOf("9"))
				s.pass(p)
				testenv.Must(t, p.positions.save(t.Context(), p.writer.client))
				testenv.Must(t, s.once())
				testenv.Equal(t, "sent", s.editions(), []string{linesOf("1", "2", "3"), edited + linesOf("9")})
			})
		}
	}
}

func TestWhatTheServerWritesToTheReplacedFileIsSentToo(t *testing.T) {
	s := newSite(t)
	s.add(someName, linesOf("1", "2"))
	servers, err := os.OpenFile(s.path(someName), os.O_WRONLY|os.O_APPEND, 0)
	testenv.Must(t, err)
	defer servers.Close()
	p := s.open()
	s.pass(p)
	s.replace(someName, linesOf("1", "22"))
	s.pass(p)
	_, err = servers.WriteString(linesOf("3"))
	testenv.Must(t, err)
	s.pass(p)
	testenv.Equal(t, "sent", s.editions(), []string{linesOf("1", "2", "3"), linesOf("1", "22")})
}

func TestTheArchiveOfAnEditedLogIsNoFurtherEdition(t *testing.T) {
	s := newSite(t)
	s.addOld(someName, linesOf("1", "2"))
	testenv.Must(t, s.once())
	s.replace(someName, linesOf("1", "22"))
	testenv.Must(t, s.once())
	testenv.Must(t, os.Remove(s.path(someName)))
	s.addOld(someName+".gz", gzipped(t, linesOf("1", "22", "3")))
	testenv.Must(t, s.once())
	testenv.Must(t, s.once())
	testenv.Equal(t, "sent", s.editions(), []string{linesOf("1", "2"), linesOf("1", "22", "3")})
}

func TestAgainSendsAnEditThatKeptTheLength(t *testing.T) {
	s := newSite(t)
	s.add(someName, linesOf("1", "2", "3"))
	testenv.Must(t, s.once())
	s.replace(someName, linesOf("1", "7", "3"))
	id, err := Again(t.Context(), s.newProcess(), someName)
	testenv.Must(t, err)
	s.add(someName, linesOf("4"))
	testenv.Must(t, s.once())
	testenv.Equal(t, "sent", s.editions(), []string{linesOf("1", "2", "3"), linesOf("1", "7", "3", "4")})
	testenv.Equal(t, "the id", strings.HasSuffix(string(id), ".001"), true)
}

func TestAgainIsRefusedWhileAProducerRuns(t *testing.T) {
	s := newSite(t)
	s.add(someName, linesOf("1"))
	s.run()
	s.expect("the log", linesOf("1"))
	_, err := Again(t.Context(), s.newProcess(), someName)
	testenv.Contains(t, fmt.Sprint(err), "is running; stop it")
	s.add(someName, linesOf("2"))
	s.expect("its next line", linesOf("1", "2"))
	testenv.Equal(t, "editions", s.editions(), []string{linesOf("1", "2")})
}

func TestTheServersLogIsFollowedAgainOnceOneFromTheFutureIsGone(t *testing.T) {
	s := newSite(t)
	now := time.Now().UTC()
	today := now.Format("20060102")
	nextYear := now.AddDate(1, 0, 0)
	s.add(today, linesOn(now, "1"))
	s.add(nextYear.Format("20060102"), linesOn(nextYear, "2"))
	s.run()
	s.expect("both", linesOn(now, "1")+linesOn(nextYear, "2"))
	testenv.Must(t, os.Remove(s.path(nextYear.Format("20060102"))))
	s.add(today, linesOn(now, "3"))
	testenv.Eventually(t, "a mark at the end of today's log", func() bool {
		marks, _ := s.notices()
		if len(marks) == 0 {
			return false
		}
		end := marks[len(marks)-1].Position
		return end.Name == today && end.Offset == int64(len(linesOn(now, "1", "3")))
	})
}

func (s *site) trim(before int64, retention string) {
	raw := s.broker.Name(kafka.Raw)
	settings := []kadm.AlterConfig{
		{Name: "retention.ms", Value: &retention}, {Name: "retention.bytes", Value: new("-1")},
	}
	_, err := s.broker.Admin.AlterTopicConfigs(s.t.Context(), settings, raw)
	testenv.Must(s.t, err)
	var offsets kadm.Offsets
	offsets.AddOffset(raw, 0, before, -1)
	_, err = s.broker.Admin.DeleteRecords(s.t.Context(), offsets)
	testenv.Must(s.t, err)
}

func TestLogsWhoseLinesKafkaHasDeletedAreSentAgainOnce(t *testing.T) {
	s := newSite(t)
	day := func(n int) time.Time { return time.Date(2026, 9, n, 0, 0, 0, 0, time.UTC) }
	s.addOld("20260901", linesOn(day(1), "1"))
	s.addOld("20260902.gz", gzipped(t, linesOn(day(2), "2")))
	s.addOld("20260903", linesOn(day(3), "3", "4"))
	s.addOld("20260904", linesOn(day(4), "5"))
	testenv.Must(t, s.once())
	testenv.Must(t, os.Remove(s.path("20260901")))

	s.trim(3, "86400000")
	testenv.Must(t, s.once())
	left := linesOn(day(3), "4") + linesOn(day(4), "5")
	testenv.Equal(t, "under a retention", s.raw(), left)
	testenv.Contains(t, s.said.String(), "retention.ms is 86400000", "not among the logs", "file=20260901")

	s.trim(3, "-1")
	testenv.Must(t, s.once())
	testenv.Must(t, s.once())
	word := string(wire.Amendment{Resent: true}.Line(s.options.Source).Text) + "\n"
	testenv.Equal(t, "without one", s.raw(), left+linesOn(day(2), "2")+linesOn(day(3), "3", "4")+word)
}

func TestALogThatGrowsJustAfterAnEditLosesNoLine(t *testing.T) {
	s := newSite(t)
	s.add(someName, linesOf("1", "2", "3"))
	p := s.open()
	s.pass(p)
	s.replace(someName, linesOf("1", "3"))
	appended := time.AfterFunc(settleTime/4, func() { s.add(someName, linesOf("4444", "5")) })
	defer appended.Stop()
	s.pass(p)
	testenv.Equal(t, "sent", s.editions(), []string{linesOf("1", "2", "3"), linesOf("1", "3", "4444", "5")})
}
