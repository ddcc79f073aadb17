package topology

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/qstream-hpc/qstream/internal/config"
)

// Embed runs work with cfg pointed at a broker over a scratch folder. Neither outlives the call.
// If the folder's disk fails or is full, the work is stopped, since the stages might otherwise retry for ever.
func Embed(ctx context.Context, cfg *config.Config, work func(context.Context) error) error {
	dir, err := os.MkdirTemp("", "qstream-broker-")
	if err != nil {
		return fmt.Errorf("the embedded broker needs a scratch folder (TMPDIR says where): %w", err)
	}
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// Anyone on the host can reach a loopback port, and whoever writes to the broker sets priorities.
	login := config.SASL{Mechanism: config.Plain, Username: "qstream", Password: config.Secret(rand.Text())}
	broker, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(dir), kfake.WithLogger(diskWatch{stop}),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", login.Username, string(login.Password)),
	)
	if fault, isDisk := errors.AsType[*fs.PathError](err); isDisk {
		return scratchFault(dir, fault)
	}
	if err != nil {
		return fmt.Errorf("starting the embedded broker: %w", err)
	}
	defer broker.Close()

	cfg.Brokers = broker.ListenAddrs()
	cfg.Kafka = config.Kafka{Partitions: 1, SessionTimeout: config.Default().Kafka.SessionTimeout, SASL: login}
	err = work(ctx)
	if fault, isDisk := errors.AsType[*fs.PathError](context.Cause(ctx)); isDisk {
		return scratchFault(dir, fault)
	}
	return err
}

// diskWatch is the broker's logger. Only that is told why a write failed: a client gets UNKNOWN_SERVER_ERROR.
type diskWatch struct{ stop context.CancelCauseFunc }

func (w diskWatch) Logf(level kfake.LogLevel, _ string, args ...any) {
	if level > kfake.LogLevelWarn { // the graver, the lower
		return
	}
	for _, arg := range args {
		err, _ := arg.(error)
		if fault, isDisk := errors.AsType[*fs.PathError](err); isDisk {
			w.stop(fault)
		}
	}
}

func scratchFault(dir string, fault *fs.PathError) error {
	return fmt.Errorf("the embedded broker cannot use its scratch folder %s: %w; "+
		"it needs about as much room as the logs, so make room, set TMPDIR to another disk, or give --brokers",
		dir, fault.Err)
}
