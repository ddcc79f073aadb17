package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const replacementInterval = 2 * time.Second

// RestartIfReplaced runs work, and again from the start whenever a topic has been deleted and made again.
// A client never writes to such a topic, and would not notice until it had something to write.
func (b *Bus) RestartIfReplaced(ctx context.Context, topic Topic, work func(context.Context) error) error {
	for {
		working, stop := context.WithCancelCause(ctx)
		first := b.topicID(ctx, topic)
		go func() { stop(b.awaitReplacement(working, topic, first)) }()
		err := work(working)
		stop(nil)
		if ctx.Err() != nil || !errors.Is(context.Cause(working), errTopicReplaced) {
			return err
		}
		b.log.Warn("the topic was deleted and made again", "topic", b.Name(topic))
	}
}

func (b *Bus) awaitReplacement(ctx context.Context, topic Topic, known kadm.TopicID) error {
	var unknown kadm.TopicID
	for {
		if err := retry.Sleep(ctx, replacementInterval); err != nil {
			return err
		}
		id := b.topicID(ctx, topic)
		if known == unknown {
			known = id
		} else if id != unknown && id != known {
			return errTopicReplaced
		}
	}
}

// topicID is zero if the topic is not there, or the brokers do not answer.
func (b *Bus) topicID(ctx context.Context, topic Topic) kadm.TopicID {
	topics, _ := b.Admin.ListTopics(ctx, b.Name(topic))
	return topics[b.Name(topic)].ID
}
