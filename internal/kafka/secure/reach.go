package secure

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	// A command that somebody waits for gives up on the brokers after this time.
	patience = 12 * time.Second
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
	kafka, log, attempts := "Kafka at "+strings.Join(c.Brokers, ","), c.Log, ctx
	if !c.Wait {
		var cancel context.CancelFunc
		attempts, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
		log = slog.New(slog.DiscardHandler) // the error says it all
	}
	var outage error
	var hangingUpSince time.Time
	err := retry.Forever(attempts, log, "connecting to "+kafka, func() error {
		err := c.Ping(attempts)
		if err == nil || attempts.Err() != nil {
			return err
		}
		switch {
		case !hungUp(err):
			hangingUpSince = time.Time{}
		case hangingUpSince.IsZero():
			hangingUpSince = time.Now()
		case time.Since(hangingUpSince) > hangUpGrace:
			return retry.Permanent(fmt.Errorf("%s keeps closing the connection; check that kafka.tls and kafka.sasl are what this port expects (%w)", kafka, err))
		}
		if advice := c.advice(err); advice != "" {
			return retry.Permanent(fmt.Errorf("%s %s (%w)", kafka, advice, err))
		}
		outage = err
		return err
	})
	if err != nil && ctx.Err() == nil && attempts.Err() != nil {
		return fmt.Errorf("%s did not answer in %s; check --brokers, and that the brokers are up (%w)", kafka, patience, cmp.Or(outage, err))
	}
	return err
}

// advice is empty for a failure that may pass.
func (c Contact) advice(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case c.LoginRefused(err):
		return "refused the login; check the mechanism, username and password under kafka.sasl"
	case untrusted:
		return "has a certificate that cannot be verified; check kafka.tls.ca_file, and that --brokers has the name in the certificate"
	case plaintext:
		return "does not speak TLS on this port; use its TLS port, or remove kafka.tls"
	case TLSRefused(err):
		return "refused the TLS handshake; check the client certificate in kafka.tls.cert_file and key_file"
	case errors.Is(err, config.ErrInvalid):
		return "asks for a certificate that cannot be read"
	case strings.Contains(err.Error(), "a tls endpoint"), strings.Contains(err.Error(), "TLS alert"): // neither client has a type for this
		return "expects TLS on this port; set kafka.tls: true, or kafka.tls.ca_file"
	}
	return ""
}

// TLSRefused reports whether either side of a TLS handshake turned the other down.
func TLSRefused(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	alert, isNet := errors.AsType[*net.OpError](err)
	// A Java server that shuts down sends alerts too, which are not about us.
	return untrusted || isNet && alert.Op == "remote error" &&
		(strings.Contains(alert.Error(), "certificate") || strings.Contains(alert.Error(), "handshake failure") || strings.Contains(alert.Error(), "protocol version"))
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
