package producers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// lifecycleID is the id under which the first release stored the position of the recorded log.
const lifecycleID = "20261225T173515-65cb7e512944fd16"

func TestARecordedLogIsSentAsItIsAndThenMarked(t *testing.T) {
	s := newSite(t)
	text := testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
	s.addOld("20261225", text)
	began := time.Now()
	testenv.Must(t, s.once())

	testenv.Equal(t, "text", s.raw(), text)
	at := job.Position{File: lifecycleID, Name: "20261225"}
	for _, line := range s.lines() {
		testenv.Equal(t, "position", line.Position, at)
		testenv.Equal(t, "source and zone", fmt.Sprint(line.Source, " ", line.Timezone), "hpc1/openpbs-default UTC")
		at.Offset += int64(len(line.Text)) + 1
	}
	marks, _ := s.notices()
	testenv.Equal(t, "marks", len(marks), 1)
	testenv.Equal(t, "the mark's position", marks[0].Position, at)
	testenv.Equal(t, "the mark is new", marks[0].Time.After(began), true)
	lines := strings.Count(text, "\n")
	testenv.Equal(t, "lines counted", s.metric("lines_total"), float64(lines))
	testenv.Equal(t, "bytes counted", s.metric("bytes_total"), float64(len(text)-lines))
	testenv.Equal(t, "the mark's time", int64(s.metric("current_timestamp_seconds")), marks[0].Time.Unix())
}

func TestLongLogsAndLongLinesKeepTheirOrder(t *testing.T) {
	s := newSite(t)
	many := strings.Repeat(records(20, 1, 2, 3), batchLines) + "\n"
	s.add("20261220", many+strings.Repeat("x", accounting.MaxRecordBytes+1)+"\n"+records(20, 4))
	testenv.Must(t, s.once())
	testenv.Must(t, s.once())

	testenv.Equal(t, "text", s.raw(), many+strings.Repeat("x", 1024)+"\n"+records(20, 4))
	oversize := s.lines()[3*batchLines+1]
	testenv.Equal(t, "kind", oversize.Kind, wire.KindOversize)
	testenv.Equal(t, "length", oversize.Length, accounting.MaxRecordBytes+1)
}

func TestAGrowingLogIsFollowedOverMidnightAndARestart(t *testing.T) {
	s := newSite(t)
	stop := s.run()
	testenv.Eventually(t, "a complaint about the folder", func() bool {
		return errors.Is(s.options.Health.All()["produce"], fs.ErrNotExist)
	})
	s.add("20261220", records(20, 1)+records(20, 2)[:30])
	s.expect("a folder that came late", records(20, 1))
	s.add("20261220", records(20, 2)[30:])
	s.expect("the rest of a line", records(20, 1, 2))
	s.add("20261221", records(21, 3))
	s.expect("midnight", records(20, 1, 2)+records(21, 3))
	testenv.Eventually(t, "a mark at the end", func() bool {
		marks, _ := s.notices()
		return len(marks) > 0 && marks[len(marks)-1].Position.Name == "20261221"
	})
	testenv.Must(t, s.options.Health.All()["produce"])

	stop()
	s.add("20261221", records(21, 4))
	s.addOld("20261210.gz", gzipped(t, records(10, 5)))
	s.run()
	s.expect("the news, and then a restored log", records(20, 1, 2)+records(21, 3, 4)+records(10, 5))
}

func TestATailWaitsForASuccessorAndIsSentOnce(t *testing.T) {
	s := newSite(t)
	s.addOld("20261220", records(20, 1)+"12/20")
	s.addOld("20261221", "12/21")
	testenv.Must(t, s.once())
	s.expect("before the next log has a line", records(20, 1))
	testenv.Contains(t, s.said.String(), "without its newline", "file=20261220 offset=42")

	s.add("20261221", records(21, 2)[5:])
	testenv.Must(t, s.once())
	s.addOld("20261220.gz", gzipped(t, records(20, 1)+"12/20"))
	testenv.Must(t, s.once())
	s.expect("with a successor", records(20, 1)+"12/20|"+records(21, 2))

	s.add("20261220", records(20, 3)[5:])
	testenv.Must(t, s.once())
	s.expect("completed after all", records(20, 1)+"12/20|"+records(21, 2)+records(20, 3))
}

func TestAnArchiveIsReadAgainForItsTail(t *testing.T) {
	s := newSite(t)
	s.add("20261220.gz", gzipped(t, records(20, 1)+"12/20"))
	testenv.Must(t, s.once())
	s.add("20261221", records(21, 2))
	testenv.Must(t, s.once())
	testenv.Equal(t, "text", s.raw(), records(20, 1)+"12/20|"+records(21, 2))
}

func TestALogThatIsCompressedOrRenamedIsNotSentAgain(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	s.add("20261221", records(21, 2))
	testenv.Must(t, s.once())

	testenv.Must(t, os.Remove(s.path("20261220")))
	s.add("20261220.gz", gzipped(t, records(20, 1, 3)+"12/20"))
	testenv.Must(t, os.Rename(s.path("20261221"), s.path("saved")))
	s.add("README", "notes\n")
	for range 3 {
		testenv.Must(t, s.once())
	}
	s.expect("only what the archive adds", records(20, 1)+records(21, 2)+records(20, 3)+"12/20|")
	testenv.Contains(t, s.said.String(), `"ignoring a file among the logs" file=README`)
	stored := s.broker.ReadAll(kafka.Positions)
	testenv.Contains(t, string(stored[len(stored)-1].Value), `"offset":84,"tail_end":89,"archives":["`)
}

func TestADamagedArchiveLeavesTheRunIncompleteButMarked(t *testing.T) {
	s := newSite(t)
	s.add("20261219", records(19, 1))
	s.add("20261220.gz", strings.Replace(gzipped(t, records(20, 2, 3)), ";3.h", ";4.h", 1))
	err := s.once()
	testenv.Equal(t, "incomplete", errors.Is(err, ErrIncomplete), true)
	testenv.Contains(t, fmt.Sprint(err), "20261220.gz", "damaged")
	s.expect("the other log", records(19, 1))
	marks, _ := s.notices()
	testenv.Equal(t, "marks", len(marks), 1)

	testenv.Write(t, s.path("20261220.gz"), gzipped(t, records(20, 2, 3)))
	testenv.Must(t, s.once())
	s.expect("a whole copy", records(19, 1)+records(20, 2, 3))
}

func TestThereIsNoMarkWhileTheServersLogCannotBeRead(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	testenv.Must(t, os.Symlink("20261221", s.path("20261221"))) // a loop, which even root cannot read
	testenv.Equal(t, "incomplete", errors.Is(s.once(), ErrIncomplete), true)
	s.expect("the other log", records(20, 1))
	marks, _ := s.notices()
	testenv.Equal(t, "marks", marks, nil)
}

func TestAPathThatCannotBeFollowedEndsTheProducer(t *testing.T) {
	s := newSite(t)
	testenv.Equal(t, "Once misses the folder", errors.Is(s.once(), fs.ErrNotExist), true)
	s.options.Logs = os.DevNull
	testenv.Contains(t, fmt.Sprint(Run(t.Context(), s.newProcess())), "cannot be followed")
}

func TestLinesThatKafkaRefusesEndTheProducerAndAreSentLater(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	s.broker.Fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		topic := request.(*kmsg.ProduceRequest).Topics[0]
		refusal := kmsg.ProduceResponseTopicPartition{ErrorCode: kerr.TopicAuthorizationFailed.Code}
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{
			{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{refusal}},
		}
		return response, nil, true
	})
	err := s.once()
	testenv.Equal(t, "refused", errors.Is(err, kerr.TopicAuthorizationFailed), true)
	testenv.Equal(t, "taken for a fault of one log", errors.Is(err, ErrIncomplete), false)

	testenv.Must(t, s.once())
	testenv.Equal(t, "text", s.raw(), records(20, 1))
}
