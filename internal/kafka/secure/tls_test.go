package secure_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTLSIsOffUnlessASettingOrMSKAsksForIt(t *testing.T) {
	for settings, want := range map[config.Kafka]bool{
		{}: false,
		{SASL: config.SASL{Mechanism: config.Plain}}:  false,
		{SASL: config.SASL{Mechanism: config.MSKIAM}}: true,
		{TLS: config.TLS{Enabled: true}}:              true,
	} {
		client, err := secure.KafkaTLS(settings)
		testenv.Must(t, err)
		testenv.Equal(t, fmt.Sprint(settings), client != nil, want)
		if client != nil && client.InsecureSkipVerify {
			t.Error("certificates are not verified")
		}
	}
}

func TestAWrongTLSSettingIsNamed(t *testing.T) {
	garbage := config.Path(testenv.Write(t, filepath.Join(t.TempDir(), "garbage"), "no PEM"))
	for settings, want := range map[config.TLS]string{
		{CAFile: garbage + ".absent"}:         "kafka.tls.ca_file: open",
		{CAFile: garbage}:                     "holds no PEM certificate; convert a Java trust store",
		{CertFile: garbage}:                   "kafka.tls.cert_file and tls.key_file go together",
		{CertFile: garbage, KeyFile: garbage}: "must be a PEM certificate and its key",
	} {
		_, err := secure.KafkaTLS(config.Kafka{TLS: settings})
		testenv.Contains(t, fmt.Sprint(err), want)
		testenv.Equal(t, "a wrong setting", errors.Is(err, config.ErrInvalid), true)
	}
}

func TestAnUnreadableKeyGetsTheOwnershipThatWorks(t *testing.T) {
	file := config.Path(testenv.Unreadable(t))
	_, err := secure.KafkaTLS(config.Kafka{TLS: config.TLS{CertFile: file, KeyFile: file}})
	testenv.Contains(t, fmt.Sprint(err), "kafka.tls.cert_file", string(file), "the group qstream and mode 0640")
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	file := kafkatest.Identity(t)
	client, err := secure.TLS(config.TLS{CertFile: file, KeyFile: file})
	testenv.Must(t, err)
	renewed := testenv.Read(t, string(kafkatest.Identity(t)))
	testenv.Write(t, string(file), renewed)

	want, err := tls.X509KeyPair([]byte(renewed), []byte(renewed))
	testenv.Must(t, err)
	got, err := client.GetClientCertificate(nil)
	testenv.Must(t, err)
	testenv.Equal(t, "the certificate", got.Certificate, want.Certificate)
}

func TestMSKNeedsARegion(t *testing.T) {
	kafkatest.FixAWSCredentials(t)
	_, err := secure.MSK(t.Context(), config.SASL{})
	testenv.Contains(t, fmt.Sprint(err), "aws-msk-iam needs the brokers' region")

	signer, err := secure.MSK(t.Context(), config.SASL{AWSRegion: "eu-west-1"})
	testenv.Must(t, err)
	testenv.Equal(t, "the region", signer.Region, "eu-west-1")
}
