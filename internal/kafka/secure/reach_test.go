package secure_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

var errLogin = errors.New("bad login")

// reach makes contact in made-up time, with a broker whose answer depends on how long that has taken.
func reach(t *testing.T, wait bool, answer func(elapsed time.Duration) error) (logged string, err error) {
	synctest.Test(t, func(t *testing.T) {
		var log kafkatest.Log
		began := time.Now()
		contact := secure.Contact{
			Brokers:      []string{"a:1", "b:2"},
			Log:          log.Logger(),
			Wait:         wait,
			Ping:         func(context.Context) error { return answer(time.Since(began)) },
			LoginRefused: func(err error) bool { return errors.Is(err, errLogin) },
		}
		err = contact.Reach(t.Context())
		logged = log.String()
	})
	return logged, err
}

func failsFor(outage time.Duration, err error) func(time.Duration) error {
	return func(elapsed time.Duration) error {
		if elapsed < outage {
			return err
		}
		return nil
	}
}

func alert(text string) error { return &net.OpError{Op: "remote error", Err: errors.New(text)} }

func TestARefusalEndsEvenAServicesWaitWithItsRemedy(t *testing.T) {
	for remedy, cause := range map[string]error{
		"refused the login":                          errLogin,
		"has a certificate that cannot be verified":  &tls.CertificateVerificationError{Err: io.ErrNoProgress},
		"does not speak TLS on this port":            tls.RecordHeaderError{},
		"refused the TLS handshake":                  alert("tls: bad certificate"),
		"asks for a certificate that cannot be read": config.Invalid("no file"),
		"expects TLS on this port":                   errors.New("is this a tls endpoint?"),
		"keeps closing the connection":               io.EOF,
	} {
		_, err := reach(t, true, failsFor(time.Minute, cause))
		testenv.Contains(t, fmt.Sprint(err), "Kafka at a:1,b:2 "+remedy, cause.Error())
	}
}

func TestAServiceOutlastsAnOutageAndLogsItOnce(t *testing.T) {
	for _, cause := range []error{syscall.ECONNREFUSED, alert("tls: internal error")} {
		logged, err := reach(t, true, failsFor(time.Minute, cause))
		testenv.Must(t, err)
		testenv.Equal(t, "warnings", strings.Count(logged, "WARN"), 1)
	}
}

func TestACommandGivesUpOnAnOutageAndNamesItsCause(t *testing.T) {
	logged, err := reach(t, false, failsFor(time.Minute, syscall.ECONNREFUSED))
	testenv.Contains(t, fmt.Sprint(err), "Kafka at a:1,b:2 did not answer in 12s", "(connection refused)")
	testenv.Equal(t, "the log", logged, "")

	_, err = reach(t, false, failsFor(5*time.Second, syscall.ECONNREFUSED))
	testenv.Must(t, err)
}

func TestHangUpsWithAnOutageBetweenThemAreNoRefusal(t *testing.T) {
	_, err := reach(t, true, func(elapsed time.Duration) error {
		switch {
		case elapsed > 33*time.Second:
			return nil
		case elapsed > 3*time.Second && elapsed < 30*time.Second:
			return syscall.ECONNREFUSED
		}
		return syscall.ECONNRESET
	})
	testenv.Must(t, err)
}
