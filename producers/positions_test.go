package producers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// storedPosition is a message as the first release wrote it.
func storedPosition(stream string, offset int) string {
	const form = `{"version":1,"body":{"stream":%q,"file":%q,"name":"20261225","offset":%d}}`
	return fmt.Sprintf(form, stream, lifecycleID, offset)
}

func (s *site) store(key, value string) {
	s.broker.Write(s.broker.Record(kafka.Positions, s.options.Source, key, []byte(value)))
}

func TestAStartGoesOnFromTheFurthestPositionOfItsOwnSourceAndStream(t *testing.T) {
	s := newSite(t)
	text := testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
	s.addOld("20261225", text)
	const key, sent = "file/hpc1/openpbs-default/" + lifecycleID, 150702
	s.store("layout", "not a position")
	s.store(key, storedPosition(s.broker.Stream, sent))
	s.store(key, storedPosition(s.broker.Stream, strings.Index(text, "\n")+1)) // from a failover host that is behind
	s.store(key, storedPosition("a raw topic that was deleted", len(text)))
	s.store("file/hpc1/other/"+lifecycleID, storedPosition(s.broker.Stream, len(text)))

	testenv.Must(t, s.once())
	testenv.Must(t, s.once())
	testenv.Equal(t, "text", s.raw(), text[sent:])
	stored := s.broker.ReadAll(kafka.Positions)
	testenv.Equal(t, "messages", len(stored), 6)
	testenv.Equal(t, "key", string(stored[5].Key), key)
	asInVersion1 := strings.TrimSuffix(storedPosition(s.broker.Stream, len(text)), "}}")
	testenv.Contains(t, string(stored[5].Value), asInVersion1+",")
}

func TestAPositionOfALaterReleaseStopsTheStart(t *testing.T) {
	s := newSite(t)
	s.store("file/hpc1/openpbs-default/"+lifecycleID, `{"version":2}`)
	testenv.Contains(t, fmt.Sprint(s.once()), "reading the position at offset 0", "upgrade")
}

func TestAPositionThatMovesDuringASaveIsSavedAgain(t *testing.T) {
	sent := newSite(t).open().positions
	for _, id := range []job.FileID{"d", "c", "b", "a"} {
		sent.advance(logPosition{Position: job.Position{File: id, Offset: 1}})
	}
	saving := sent.changed()
	sent.advance(logPosition{Position: job.Position{File: "c", Offset: 2}})
	sent.advance(logPosition{Position: job.Position{File: "b"}, TailEnd: 2})
	sent.advance(logPosition{Position: job.Position{File: "a"}, Archives: []string{"1-f"}})
	sent.markSaved(saving)

	var unsaved []job.FileID
	for _, position := range sent.changed() {
		unsaved = append(unsaved, position.File)
	}
	testenv.Equal(t, "unsaved, oldest first", unsaved, []job.FileID{"a", "b", "c"})
}
