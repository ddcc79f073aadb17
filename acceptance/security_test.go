package acceptance_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// identity writes a self-signed certificate for 127.0.0.1, alone and with its key.
func (s *site) identity(name string) (certificate, withKey string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Must(s.t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(time.Hour),
	}
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testenv.Must(s.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testenv.Must(s.t, err)
	publicText := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}))
	privateText := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	return s.file(name+".crt", publicText), s.file(name+".pem", privateText+publicText)
}

// refused checks that a command ends with one message, which has no secret in it.
func (s *site) refused(want string, args ...string) {
	s.t.Helper()
	message := s.fail(1, args...)
	testenv.Contains(s.t, message, want)
	if strings.Count(message, "qstream: ") != 1 || strings.Contains(message, "hunter") {
		s.t.Error(message)
	}
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	s := newSite(t).withStandIn("qalter")
	authority, server := s.identity("broker")
	stranger, _ := s.identity("stranger")
	client, clientWithKey := s.identity("client")
	const secure = "listener.name.secure."
	const scram = ".sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;"
	const plain = ".sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{
		SecureProtocol: "SASL_SSL",
		SCRAMUsers:     map[string]string{"qstream": "hunter2"},
		Properties: []string{
			"ssl.keystore.type=PEM",
			"ssl.keystore.location=" + server,
			"ssl.truststore.type=PEM",
			"ssl.truststore.location=" + client,
			secure + "ssl.client.auth=required",
			secure + "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			secure + "scram-sha-256" + scram,
			secure + "scram-sha-512" + scram,
			secure + "plain" + plain + ` user_qstream="hunter2";`,
		},
	})
	s.set("brokers", broker.SecureBrokers[0], "kafka_partitions", "1", "opensearch", testenv.OpenSearch(t))
	s.set("kafka_tls_ca_file", authority, "kafka_tls_cert_file", clientWithKey, "kafka_tls_key_file", clientWithKey)
	s.set("kafka_sasl_mechanism", "scram-sha-512", "kafka_sasl_username", "qstream")
	s.set("kafka_sasl_password_file", s.file("password", "hunter2\n"))

	s.log("S 1 ada", "E 1 ada", "Q 2 ada")
	for _, stage := range []string{"produce", "process", "sink opensearch", "sink qalter"} {
		s.start(strings.Fields(stage)...)
	}
	address := testenv.FreeAddress(t)
	s.start("serve", "--listen", address)
	s.awaitCount(1)
	s.awaitValues(map[string]int{"2": 0})
	testenv.Eventually(t, "the page", func() bool {
		return strings.Contains(get(address, "/state.json"), `"user":"ada"`)
	})
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		other := s.with("kafka_sasl_mechanism", mechanism)
		testenv.Contains(t, other.run("watch", "jobs", "--once"), `"user":"ada"`)
		testenv.Contains(t, other.run("topology"), "qstream.raw")
	}
	for _, command := range [][]string{{"process"}, {"watch", "jobs"}} {
		s.with("kafka_sasl_password", "hunter3").refused("refused the login", command...)
		s.with("kafka_tls_ca_file", stranger).refused("certificate that cannot be verified", command...)
	}
}

// behindTLS is a copy of the site, with a log, whose OpenSearch has TLS and refuses what it does not admit.
func (s *site) behindTLS(admits func(*http.Request) bool) *site {
	authority, server := s.identity("search")
	pair, err := tls.LoadX509KeyPair(server, server)
	testenv.Must(s.t, err)
	proxy := s.proxy(func(w http.ResponseWriter, r *http.Request) bool {
		refused := !admits(r)
		if refused {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		}
		return refused
	})
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	s.writeLog("20261225", lifecycle(s.t))
	return s.with("opensearch", proxy.URL, "opensearch_tls_ca_file", authority)
}

func TestOpenSearchWithAPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices().behindTLS(func(r *http.Request) bool {
		name, password, _ := r.BasicAuth()
		return name == "qstream" && password == "hunter2"
	}).set("opensearch_username", "qstream", "opensearch_password", "hunter2")
	s.with("opensearch_password", "hunter3").refused("refused this user", "sink", "opensearch")
	s.with("opensearch_tls_ca_file", "").refused("certificate that cannot be verified", "sink", "opensearch")
	testenv.Contains(t, s.run("run", "--once"), "holds 105 documents")
}

func TestOpenSearchWithSignatures(t *testing.T) {
	t.Parallel()
	// The request is signed again as it arrived, with the secret that the server knows.
	s := newSite(t).onServices().behindTLS(func(r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		sum := sha256.Sum256(body)
		when, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		again := &http.Request{Method: r.Method, URL: new(*r.URL), Host: r.Host, Header: http.Header{}}
		signed := regexp.MustCompile(`SignedHeaders=([^,]*)|$`).FindStringSubmatch(r.Header.Get("Authorization"))[1]
		for name := range strings.SplitSeq(signed, ";") {
			if name == "content-length" {
				again.ContentLength = r.ContentLength
			} else if name != "host" {
				again.Header.Set(name, r.Header.Get(name))
			}
		}
		known := aws.Credentials{AccessKeyID: "key", SecretAccessKey: "secret"}
		err := v4.NewSigner().SignHTTP(r.Context(), known, again, hex.EncodeToString(sum[:]), "es", "eu-west-1", when)
		return err == nil && again.Header.Get("Authorization") == r.Header.Get("Authorization")
	}).set("opensearch_aws_region", "eu-west-1")
	wrong := s.with()
	wrong.variables["AWS_SECRET_ACCESS_KEY"] = "hunter3"
	wrong.refused("refused this user", "sink", "opensearch")
	testenv.Contains(t, s.run("run", "--once"), "holds 105 documents")
	testenv.Contains(t, s.run("replay"), "now serves 105 runs")
}
