package topics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

// ErrNotReady marks a failure that may pass, such as a partition with no leader.
var ErrNotReady = errors.New("the topics are not ready")

// settleTime is how long the brokers get to agree on new topics.
const settleTime = time.Minute

// Ensure creates the topics that are missing, waits until they can be used, and
// describes them to the bus. Any number of processes may call it at once.
func Ensure(ctx context.Context, b *kafka.Bus, cfg config.Kafka) error {
	return untilSettled(ctx, func(ctx context.Context) error { return ensure(ctx, b, cfg) })
}

// untilSettled repeats an attempt until it succeeds, or is refused, or settleTime is over.
func untilSettled(ctx context.Context, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	var lastFailure error
	quiet := slog.New(slog.DiscardHandler) // new topics always take several attempts
	err := retry.Forever(limited, quiet, "preparing the topics", func() error {
		err := attempt(limited)
		if kafka.Refused(err) || errors.Is(err, config.ErrInvalid) {
			return retry.Permanent(err)
		}
		if limited.Err() == nil {
			lastFailure = err
		}
		return err
	})
	timedOut := limited.Err() != nil && ctx.Err() == nil
	if err == nil || !timedOut {
		return err
	}
	if lastFailure != nil {
		err = lastFailure // it says more than "deadline exceeded"
	}
	const remedy = "check the brokers, and that this host can reach their advertised.listeners"
	return fmt.Errorf("%w after %s; %s: %w", ErrNotReady, settleTime, remedy, err)
}

// Require describes to the bus the topics that exist, and fails if the raw one does not.
func Require(ctx context.Context, b *kafka.Bus, cfg config.Kafka) error {
	s, err := checkedSurvey(ctx, b, cfg)
	if err != nil {
		return err
	}
	if !s.has(kafka.Raw) {
		const remedy = "check --topic-prefix, or run qstream topology if nothing has been produced yet"
		return fmt.Errorf("topic %s does not exist; %s", b.Name(kafka.Raw), remedy)
	}
	return b.Describe(ctx)
}

// ensure is one attempt. It fails after creating topics, so that the next attempt checks what came of that.
func ensure(ctx context.Context, b *kafka.Bus, cfg config.Kafka) error {
	s, err := takeSurvey(ctx, b)
	if err != nil {
		return err
	}
	if err := s.checkPartitions(cfg); err != nil {
		return err
	}
	if missing := s.missing(); len(missing) > 0 {
		if err := s.create(ctx, cfg, missing); err != nil {
			return err
		}
		return fmt.Errorf("topic %s is being created", b.Name(missing[0].topic))
	}
	if err := b.Describe(ctx); err != nil {
		return err
	}
	if err := checkLeaders(ctx, b); err != nil {
		return err
	}
	recorded, err := s.checkLayout(ctx)
	if err == nil && !recorded {
		err = s.recordLayout(ctx)
	}
	// Only a producer must have rights to the positions topic, and nothing is written before one starts.
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil
	}
	return err
}

// checkLeaders asks for offsets, because a leader is named before it has opened its log.
func checkLeaders(ctx context.Context, b *kafka.Bus) error {
	ends, err := b.Admin.ListEndOffsets(ctx, names(b)...)
	if err == nil {
		err = ends.Error()
	}
	if err != nil {
		return fmt.Errorf("asking the partitions' leaders: %w", err)
	}
	return nil
}
