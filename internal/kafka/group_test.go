package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

type work = func(context.Context, *kafka.Claim) error

func join(t *testing.T, b *kafkatest.Broker, w work) *kafkatest.Task {
	return kafkatest.Go(t, func(ctx context.Context) error { return b.JoinGroup(ctx, kafka.Processors, kafka.Raw, w) })
}

// joinIdle returns once the member has a partition.
func joinIdle(t *testing.T, b *kafkatest.Broker) (member *kafkatest.Task, claim *kafka.Claim) {
	var claimed atomic.Pointer[kafka.Claim]
	member = join(t, b, func(ctx context.Context, claim *kafka.Claim) error {
		claimed.Store(claim)
		<-ctx.Done()
		return ctx.Err()
	})
	testenv.Eventually(t, "a claim", func() bool { return claimed.Load() != nil })
	return member, claimed.Load()
}

func committed(t *testing.T, b *kafkatest.Broker) int64 {
	next, err := b.Committed(t.Context(), kafka.Processors, kafka.Raw, 0)
	testenv.Must(t, err)
	return next
}

func TestWorkThatEndsAfterAStopIsCommittedAndTheGroupIsLeft(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b")
	testenv.Equal(t, "a new group's offset", committed(t, b), 0)
	var working atomic.Bool
	member := join(t, b, func(ctx context.Context, claim *kafka.Claim) error {
		working.Store(true)
		<-ctx.Done()
		claim.Commit(2)
		return nil
	})
	testenv.Eventually(t, "a claim", working.Load)
	testenv.Equal(t, "the error", member.Stop(), context.Canceled)
	testenv.Equal(t, "members", len(b.Fake.GroupInfo(b.GroupName(kafka.Processors)).Members), 0)
	testenv.Equal(t, "the log", b.Logged.String(), "")

	_, claim := joinIdle(t, b)
	testenv.Equal(t, "where the next member resumes", claim.Committed, 2)
}

func TestACommitBeforeTheClientHasItsOwnOffsetsIsNoFault(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b")
	// Only the group's client names the topics whose offsets it wants.
	b.Fake.ControlKey(int16(kmsg.OffsetFetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		if len(request.(*kmsg.OffsetFetchRequest).Groups[0].Topics) > 0 {
			return nil, errors.New("no answer"), true
		}
		return nil, nil, false
	})
	member, claim := joinIdle(t, b)
	claim.Commit(2)
	testenv.Eventually(t, "the commit", func() bool { return committed(t, b) == 2 })
	testenv.Equal(t, "the error", member.Stop(), context.Canceled)
	testenv.Equal(t, "warnings", b.Logged.Count("OffsetCommitResponse"), 0)
}

func TestACommitBeyondTheTopicsEndIsLoggedAndNotResumedFrom(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.WriteValues(kafka.Raw, "a", "b")
	b.SetCommitted(kafka.Processors, kafka.Raw, 3)
	_, claim := joinIdle(t, b)
	testenv.Equal(t, "where it resumes", claim.Committed, 0)
	testenv.Contains(t, b.Logged.String(), "the topic has lost records", "committed=3 end=2")
}

func TestAFailedCommitIsLoggedOnceAndMadeAgain(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.Fail(kmsg.OffsetCommit, kerr.InvalidCommitOffsetSize, 2)
	_, claim := joinIdle(t, b)
	claim.Commit(2)
	testenv.Eventually(t, "the commit", func() bool { return committed(t, b) == 2 })
	testenv.Equal(t, "warnings", b.Logged.Count("cannot commit what has been read"), 1)
}

func TestAFailureToLeaveIsLogged(t *testing.T) {
	t.Parallel()
	code := kerr.UnknownServerError.Code
	// Kafka can fail the whole request, or one member in it.
	for _, failure := range []*kmsg.LeaveGroupResponse{
		{ErrorCode: code},
		{Members: []kmsg.LeaveGroupResponseMember{{InstanceID: new("host-0"), ErrorCode: code}}},
	} {
		b := kafkatest.Start(t)
		member, _ := joinIdle(t, b)
		b.Fake.ControlKey(int16(kmsg.LeaveGroup), func(request kmsg.Request) (kmsg.Response, error, bool) {
			failure.SetVersion(request.GetVersion())
			return failure, nil, true
		})
		testenv.Equal(t, "the error", member.Stop(), context.Canceled)
		testenv.Equal(t, "warnings", b.Logged.Count("cannot leave the consumer group"), 1)
	}
}

func TestARefusedJoinEndsTheMembership(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.Fail(kmsg.JoinGroup, kerr.GroupAuthorizationFailed, -1)
	err := join(t, b, nil).Wait()
	testenv.Contains(t, fmt.Sprint(err), "joining group "+b.GroupName(kafka.Processors), "GROUP_AUTHORIZATION_FAILED")
	testenv.Equal(t, "warnings about leaving", b.Logged.Count("cannot leave"), 0)
}

func TestOneWorkersFailureStopsTheOthersAndIsReturned(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartPartitioned(t, 2)
	member := join(t, b, func(ctx context.Context, claim *kafka.Claim) error {
		if claim.Partition == 1 {
			return io.ErrShortWrite
		}
		<-ctx.Done()
		return ctx.Err()
	})
	testenv.Equal(t, "the error", member.Wait(), io.ErrShortWrite)
}

func TestAMemberThatIsFencedSaysSoAndLeavesItsSuccessorInTheGroup(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	member, _ := joinIdle(t, b)
	host, err := os.Hostname()
	testenv.Must(t, err)
	leaves := b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.LeaveGroup}, Observe: true, Count: -1})
	b.Fail(kmsg.Heartbeat, kerr.FencedInstanceID, 1)

	want := fmt.Sprintf("another copy of qstream joined group %s as %s-0; give each host a name of its own",
		b.GroupName(kafka.Processors), host)
	testenv.Equal(t, "the error", fmt.Sprint(member.Wait()), want)
	testenv.Equal(t, "requests to leave", leaves.Hits(), 0)
}

func TestTwoCopiesDivideThePartitionsAndNeverHoldTheSameOne(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartPartitioned(t, 2)
	var owners [2]atomic.Int32
	workAs := func(owner int32) work {
		return func(ctx context.Context, claim *kafka.Claim) error {
			if !owners[claim.Partition].CompareAndSwap(0, owner) {
				t.Errorf("partition %d has two owners", claim.Partition)
			}
			<-ctx.Done()
			owners[claim.Partition].Store(0)
			return ctx.Err()
		}
	}
	awaitOwners := func(want ...int32) {
		testenv.Eventually(t, fmt.Sprint("the owners ", want), func() bool {
			got := []int32{owners[0].Load(), owners[1].Load()}
			slices.Sort(got)
			return slices.Equal(got, want)
		})
	}
	first := join(t, b, workAs(1))
	awaitOwners(1, 1)
	join(t, b, workAs(2))
	awaitOwners(1, 2)
	testenv.Equal(t, "the error", first.Stop(), context.Canceled)
	awaitOwners(2, 2)
}
