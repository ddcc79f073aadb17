package watch

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const billing kafka.Group = "billing"

func groupOptions(b *kafkatest.Broker) Options {
	o := options(b)
	o.Group = b.GroupName(billing)
	return o
}

func TestAGroupResumesAtTheMessageThatFailed(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1, 2, 3)
	o := groupOptions(b)
	o.FromStart = true
	err := Read(t.Context(), o, Jobs, func(m Message) error {
		if string(m.JSON) == message(2, "") {
			return io.ErrShortWrite
		}
		return nil
	})
	testenv.Equal(t, "the error", err, io.ErrShortWrite)
	expectOnce(t, o, 2, 3)
	expectOnce(t, o)
}

func TestANewGroupCommitsWhereItBegan(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1, 2)
	follow(t, groupOptions(b), &seen{})
	testenv.Eventually(t, "the commit", func() bool {
		next, err := b.Committed(t.Context(), billing, kafka.Jobs, 0)
		return err == nil && next == 2
	})
}

func TestAPlaceThatIsGoneIsLoggedAndTheTopicReadFromItsStart(t *testing.T) {
	t.Parallel()
	for _, place := range []int64{0, 50} { // expired, and beyond the end
		b := kafkatest.Start(t)
		writeJobs(b, 1, 2, 3)
		testenv.Must(t, b.Fake.DeleteRecords(b.Name(kafka.Jobs), 0, 1))
		b.SetCommitted(billing, kafka.Jobs, place)
		expectOnce(t, groupOptions(b), 2, 3)
		testenv.Contains(t, b.Logged.String(), "messages expired unread", fmt.Sprintf("wanted=%d start=1", place))
	}
}

func TestAFailedCommitIsLoggedAndItsMessagesComeAgain(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1)
	failing := b.Fail(kmsg.OffsetCommit, kerr.InvalidCommitOffsetSize, -1)
	expectOnce(t, groupOptions(b), 1)
	testenv.Contains(t, b.Logged.String(), "the group's place was not saved")
	failing.Remove()
	expectOnce(t, groupOptions(b), 1)
}

func TestAGroupThatIsRefusedNamesTheRight(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.Fail(kmsg.JoinGroup, kerr.GroupAuthorizationFailed, -1)
	_, err := readOnce(t, groupOptions(b))
	testenv.Contains(t, fmt.Sprint(err), "needs the right to Read group "+b.GroupName(billing))
}

func TestMembersGoOnAfterARebalanceAndRepeatNothing(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	writeJobs(b, 1)
	o := groupOptions(b)
	o.FromStart = true
	var s seen
	first := follow(t, o, &s)
	testenv.Eventually(t, "the first message", func() bool { return len(s.all()) == 1 })
	second := follow(t, o, &s)
	testenv.Eventually(t, "two members", func() bool {
		group := b.Fake.GroupInfo(o.Group)
		return group.State == "Stable" && len(group.Members) == 2
	})
	writeJobs(b, 2)
	testenv.Eventually(t, "the second message", func() bool { return len(s.all()) >= 2 })
	testenv.Equal(t, "the first member's error", first.Stop(), context.Canceled)
	testenv.Equal(t, "the second member's error", second.Stop(), context.Canceled)
	testenv.Equal(t, "the messages", s.all(), []int{1, 2})
}
