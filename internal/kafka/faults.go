package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka/secure"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

// Refused reports whether the brokers turned down our identity or our rights, which waiting does not mend.
func Refused(err error) bool {
	return rightsRefused(err) || loginRefused(err) || secure.TLSRefused(err)
}

func rightsRefused(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) ||
		errors.Is(err, kerr.GroupAuthorizationFailed) ||
		errors.Is(err, kerr.ClusterAuthorizationFailed)
}

func loginRefused(err error) bool {
	return errors.Is(err, kerr.SaslAuthenticationFailed) ||
		errors.Is(err, kerr.UnsupportedSaslMechanism) ||
		errors.Is(err, kerr.IllegalSaslState)
}

// Retry repeats a request to Kafka through an outage, but not after a refusal.
func (b *Bus) Retry(ctx context.Context, what string, request func() error) error {
	return retry.Forever(ctx, b.log, what, func() error {
		err := request()
		if Refused(err) {
			return retry.Permanent(fmt.Errorf("%s: %w", what, err))
		}
		return err
	})
}

var quiet = slog.New(slog.DiscardHandler)

// A fault that lasts comes back with each attempt, and costs one line of log in this time.
const reminderInterval = 5 * time.Minute

// faultLog reports the faults that the clients work around by themselves. It is their kgo.Logger too.
type faultLog struct {
	log *slog.Logger

	mu     sync.Mutex
	logged map[string]time.Time
}

func newFaultLog(log *slog.Logger) *faultLog {
	return &faultLog{log: log, logged: map[string]time.Time{}}
}

func (f *faultLog) Level() kgo.LogLevel { return kgo.LogLevelWarn }

// earlyCommitWarning begins what a group's client says of a commit that the broker took before the client had
// fetched its own offsets. A claim reads with another client, so that is no fault. A refused commit is logged apart.
const earlyCommitWarning = "received an OffsetCommitResponse after our group session has ended"

func (f *faultLog) Log(level kgo.LogLevel, message string, attributes ...any) {
	if strings.HasPrefix(message, earlyCommitWarning) {
		return
	}
	if level <= kgo.LogLevelWarn { // the graver, the lower
		f.warn("Kafka client: "+message, attributes...)
	}
}

func (f *faultLog) warn(message string, attributes ...any) {
	if !slices.ContainsFunc(attributes, isOwnStop) && f.isDue(message) {
		f.log.Warn(message, attributes...)
	}
}

// isOwnStop recognises the errors that we cause by stopping, which are no fault.
func isOwnStop(attribute any) bool {
	err, _ := attribute.(error)
	return errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
}

func (f *faultLog) isDue(message string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.logged[message]) < reminderInterval {
		return false
	}
	f.logged[message] = time.Now()
	return true
}
