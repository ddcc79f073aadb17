package kafka_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAServiceIsUnhealthyUntilItsJoinIsAccepted(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	b.Health = &health.Registry{}
	problem := func() error { return b.Health.All()["group "+b.GroupName(kafka.Processors)] }
	refusal := b.Fail(kmsg.JoinGroup, kerr.InvalidSessionTimeout, -1)
	join(t, b, func(context.Context, *kafka.Claim) error { return nil })
	testenv.Eventually(t, "the report", func() bool { return problem() != nil })
	testenv.Contains(t, problem().Error(), "kafka.session_timeout is 6s", "INVALID_SESSION_TIMEOUT")
	testenv.Equal(t, "warnings", b.Logged.Count("kafka.session_timeout is 6s"), 1)
	refusal.Remove()
	testenv.Eventually(t, "the join", func() bool { return problem() == nil })
}

func TestACommandEndsOnASessionTimeoutThatIsRefusedAndJoinsWithALongerOne(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t, kfake.GroupMinSessionTimeout(10*time.Second))
	testenv.Contains(t, fmt.Sprint(join(t, b, nil).Wait()), "kafka.session_timeout is 6s")
	b.Config.Kafka.SessionTimeout = 10 * time.Second
	b.Reopen()
	joinIdle(t, b)
}

func TestCheckingAJoinDoesNotDisturbTheGroup(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	joinIdle(t, b)
	before := b.Fake.GroupInfo(b.GroupName(kafka.Processors))
	testenv.Must(t, b.CheckJoin(t.Context(), kafka.Processors))
	testenv.Equal(t, "the group", b.Fake.GroupInfo(b.GroupName(kafka.Processors)), before)
}

func TestAThrottledLoginIsMadeAgainByEveryKindOfRequest(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartWithLogin(t)
	throttled := b.ThrottleLogins(2)
	b.Reopen()
	testenv.Must(t, b.Reach(t.Context(), b.Config.Brokers, false))
	testenv.Must(t, b.Describe(t.Context()))
	b.WriteValues(kafka.Raw, "a", "Too many connects")
	testenv.Equal(t, "the records", mustScan(t, b, 0, 2), []string{"a", "Too many connects"})
	joinIdle(t, b)
	testenv.Equal(t, "each of those was throttled", throttled.Load() >= 5, true)
}

func TestAClaimWaitsUntilItsPartitionHasACluster(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartPartitioned(t, 4)
	b.Write(&kgo.Record{Topic: b.Name(kafka.Raw), Partition: 0})
	testenv.Must(t, b.AwaitUse(t.Context(), &kafka.Claim{Partition: 0}))
	testenv.Must(t, b.AwaitUse(t.Context(), &kafka.Claim{Partition: 1, Committed: 7}))

	await := func(partition int32) *kafkatest.Task {
		return kafkatest.Go(t, func(ctx context.Context) error {
			return b.AwaitUse(ctx, &kafka.Claim{Partition: partition})
		})
	}
	late := await(2)
	never := await(3)
	b.Write(&kgo.Record{Topic: b.Name(kafka.Snapshots), Partition: 2})
	testenv.Must(t, late.Wait())
	testenv.Equal(t, "the unused partition's wait", never.Stop(), context.Canceled)
}

func TestAClaimThatHasWaitedDoesNotBeginOnAnotherRawTopic(t *testing.T) {
	t.Parallel()
	b := kafkatest.Start(t)
	testenv.Must(t, b.Fake.DeleteTopic(b.Name(kafka.Raw)))
	testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Raw), 1, nil))
	b.WriteValues(kafka.Raw, "a")
	testenv.Contains(t, fmt.Sprint(b.AwaitUse(t.Context(), &kafka.Claim{})), "made again; restart qstream")
}
