package secure

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	// ContactTimeout is when a command that somebody waits for gives up on the brokers.
	ContactTimeout = 12 * time.Second
	// A broker that stops hangs up once. One that keeps doing so for this long does not like what it hears.
	hangUpGrace = 4 * time.Second
)

// Contact is the first exchange with the brokers, by either Kafka client.
type Contact struct {
	Brokers []string
	Log     *slog.Logger
	// Wait outlasts an outage, as a service should.
	Wait bool
	// Ping makes one request that needs a login and no rights.
	Ping func(context.Context) error
	// LoginRefused recognises the client's errors for a failed SASL exchange.
	LoginRefused func(error) bool
}

// Reach returns once the brokers answer, or with one error that says what to mend.
func (c Contact) Reach(ctx context.Context) error {
	if c.Wait {
		_, err := c.pingUntilAnswered(ctx, c.Log)
		return err
	}
	limited, cancel := context.WithTimeout(ctx, ContactTimeout)
	defer cancel()
	outage, err := c.pingUntilAnswered(limited, slog.New(slog.DiscardHandler)) // the error says it all
	timedOut := limited.Err() != nil && ctx.Err() == nil
	if err == nil || !timedOut {
		return err
	}
	if outage != nil {
		err = outage // it says more than "deadline exceeded"
	}
	return fmt.Errorf("%s did not answer in %s; check --brokers, and that the brokers are up (%w)",
		c.name(), ContactTimeout, err)
}

func (c Contact) name() string { return "Kafka at " + strings.Join(c.Brokers, ",") }

// pingUntilAnswered also returns the last failure that it took for an outage.
func (c Contact) pingUntilAnswered(ctx context.Context, log *slog.Logger) (outage, err error) {
	var hangUps hangUpStreak
	err = retry.Forever(ctx, log, "connecting to "+c.name(), func() error {
		err := c.Ping(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		hangUps.observe(err)
		if advice := c.advice(err, hangUps); advice != "" {
			return retry.Permanent(fmt.Errorf("%s %s (%w)", c.name(), advice, err))
		}
		outage = err
		return err
	})
	return outage, err
}

// advice is empty for a failure that may pass.
func (c Contact) advice(err error, hangUps hangUpStreak) string {
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case hangUps.lasted(hangUpGrace):
		return "keeps closing the connection; check that kafka.tls and kafka.sasl are what this port expects"
	case c.LoginRefused(err):
		return "refused the login; check the mechanism, username and password under kafka.sasl"
	case untrusted(err):
		return "has a certificate that cannot be verified; " +
			"check kafka.tls.ca_file, and that --brokers has the name in the certificate"
	case plaintext:
		return "does not speak TLS on this port; use its TLS port, or remove kafka.tls"
	case TLSRefused(err):
		return "refused the TLS handshake; check the client certificate in kafka.tls.cert_file and key_file"
	case errors.Is(err, config.ErrInvalid):
		return "asks for a certificate that cannot be read"
	case mentions(err, "a tls endpoint", "TLS alert"): // neither client has a type for this
		return "expects TLS on this port; set kafka.tls: true, or kafka.tls.ca_file"
	}
	return ""
}

// TLSRefused reports whether either side of a TLS handshake turned the other down.
func TLSRefused(err error) bool {
	if untrusted(err) {
		return true
	}
	alert, isNet := errors.AsType[*net.OpError](err)
	if !isNet || alert.Op != "remote error" {
		return false
	}
	// A Java server that shuts down sends alerts too, which are not about us.
	return mentions(alert, "certificate", "handshake failure", "protocol version")
}

func untrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

func mentions(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// hangUpStreak is the attempts in a row at which the broker closed the connection.
type hangUpStreak struct {
	count int
	since time.Time
}

func (s *hangUpStreak) observe(err error) {
	if !hungUp(err) {
		s.count = 0
		return
	}
	if s.count == 0 {
		s.since = time.Now()
	}
	s.count++
}

func (s *hangUpStreak) lasted(d time.Duration) bool { return s.count > 0 && time.Since(s.since) > d }

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, syscall.EPIPE)
}
