// Package secure turns the TLS and SASL settings into what the clients need,
// and says in plain words why a server turned a connection down.
package secure

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"

	"github.com/qstream-hpc/qstream/internal/config"
)

// TLS returns a client's configuration, or nil when the settings ask for none.
// A CA file replaces the system's authorities.
func TLS(cfg config.TLS) (*tls.Config, error) {
	if cfg == (config.TLS{}) {
		return nil, nil
	}
	client := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: cfg.SkipVerify}
	if cfg.CAFile != "" {
		authorities, err := cfg.CAFile.Read()
		if err != nil {
			return nil, config.Invalid("tls.ca_file: %w", err)
		}
		client.RootCAs = x509.NewCertPool()
		if !client.RootCAs.AppendCertsFromPEM(authorities) {
			const remedy = "convert a Java trust store or a DER file to PEM"
			return nil, config.Invalid("tls.ca_file: %s holds no PEM certificate; %s", cfg.CAFile, remedy)
		}
	}
	if (cfg.CertFile == "") != (cfg.KeyFile == "") {
		return nil, config.Invalid("tls.cert_file and tls.key_file go together; if one file holds both, name it twice")
	}
	if cfg.CertFile != "" {
		if _, err := clientCertificate(cfg); err != nil {
			return nil, err
		}
		// Read at each handshake, so that a renewed certificate needs no restart.
		client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return clientCertificate(cfg)
		}
	}
	return client, nil
}

func clientCertificate(cfg config.TLS) (*tls.Certificate, error) {
	certificate, err := readKeyPair(cfg)
	if errors.Is(err, fs.ErrPermission) {
		return nil, config.Unreadable("tls.cert_file or tls.key_file", err)
	}
	if err != nil {
		const rule = "must be a PEM certificate and its key, with no passphrase"
		return nil, config.Invalid("tls.cert_file %s and tls.key_file %s %s: %w", cfg.CertFile, cfg.KeyFile, rule, err)
	}
	return &certificate, nil
}

func readKeyPair(cfg config.TLS) (tls.Certificate, error) {
	certificate, err := cfg.CertFile.Read()
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := cfg.KeyFile.Read()
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}
