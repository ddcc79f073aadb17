package testenv

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// noInstaller is the exit status of the services script on a machine without Maven or a conda client.
const noInstaller = 3

// KafkaOptions makes a private Kafka differ from the shared one.
type KafkaOptions struct {
	// SecureProtocol (SSL, SASL_SSL or SASL_PLAINTEXT) adds a listener named SECURE beside the plain one.
	SecureProtocol string
	// Properties are further "key=value" lines of server.properties.
	Properties []string
	// Plugin is a Java source file, whose class the properties may name.
	Plugin string
	// SCRAMUsers maps names to passwords, for SCRAM-SHA-256 and SCRAM-SHA-512. Letters and digits only.
	SCRAMUsers map[string]string
}

// KafkaServer is a broker that belongs to one test.
type KafkaServer struct {
	Server
	Brokers       []string
	SecureBrokers []string // empty without a SecureProtocol
}

// OpenSearchServer is an OpenSearch that belongs to one test.
type OpenSearchServer struct {
	Server
	URL string
}

// Server is a service that a test may stop and start. It keeps its ports and data until the test ends.
type Server struct {
	t    testing.TB
	name string
	env  []string
}

// PrivateKafka starts a broker on free ports. That takes many seconds, so prefer [Kafka].
func PrivateKafka(t testing.TB, options KafkaOptions) *KafkaServer {
	t.Helper()
	var users []string
	for name, password := range options.SCRAMUsers {
		users = append(users, name+":"+password)
	}
	ports := freePorts(t, 3)
	kafka := &KafkaServer{Brokers: []string{"127.0.0.1:" + ports[0]}}
	env := []string{
		"KAFKA_PORT=" + ports[0],
		"KAFKA_CONTROLLER_PORT=" + ports[1],
		"KAFKA_PROPERTIES=" + strings.Join(options.Properties, "\n"),
		"KAFKA_PLUGIN=" + options.Plugin,
		"KAFKA_SCRAM_USERS=" + strings.Join(users, " "),
	}
	if options.SecureProtocol != "" {
		kafka.SecureBrokers = []string{"127.0.0.1:" + ports[2]}
		env = append(env, "KAFKA_SECURE_PORT="+ports[2], "KAFKA_SECURE_PROTOCOL="+options.SecureProtocol)
	}
	kafka.Server = startServer(t, "kafka", env...)
	return kafka
}

// PrivateOpenSearch starts an OpenSearch on free ports. That takes many seconds, so prefer [OpenSearch].
// The settings are further "key: value" lines of opensearch.yml.
func PrivateOpenSearch(t testing.TB, settings ...string) *OpenSearchServer {
	t.Helper()
	ports := freePorts(t, 2)
	env := []string{
		"OPENSEARCH_PORT=" + ports[0],
		"OPENSEARCH_TRANSPORT_PORT=" + ports[1],
		"OPENSEARCH_SETTINGS=" + strings.Join(settings, "\n"),
	}
	return &OpenSearchServer{Server: startServer(t, "opensearch", env...), URL: "http://127.0.0.1:" + ports[0]}
}

// Start returns when the server answers.
func (s Server) Start() {
	s.t.Helper()
	s.do("start")
}

// Stop shuts the server down cleanly.
func (s Server) Stop() {
	s.t.Helper()
	s.do("stop")
}

// Kill ends the server as a crash would.
func (s Server) Kill() {
	s.t.Helper()
	s.do("kill")
}

func startServer(t testing.TB, name string, env ...string) Server {
	t.Helper()
	server := newServer(t, name, "", env...)
	server.Start()
	return server
}

// newServer does not start the server. The heap is a JVM option, or empty for the script's own.
func newServer(t testing.TB, name, heap string, env ...string) Server {
	t.Helper()
	SkipIfShort(t, "a private "+name)
	// Under root OpenSearch runs as another user, who could not enter t.TempDir.
	state, err := os.MkdirTemp("", "qstream-"+name+"-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(state) })
	if err := os.Chmod(state, 0o755); err != nil {
		t.Fatal(err)
	}
	// A short-lived JVM starts much sooner without its optimising compiler.
	javaOptions := cmp.Or(os.Getenv("SERVICES_JAVA_OPTS"), "-XX:TieredStopAtLevel=1")
	env = append(env, "SERVICES_STATE="+state, "SERVICES_JAVA_OPTS="+heap+" "+javaOptions)
	server := Server{t: t, name: name, env: env}
	t.Cleanup(server.Kill)
	return server
}

func (s Server) do(verb string) {
	s.t.Helper()
	out, err := s.script(verb).CombinedOutput()
	s.check(verb, out, err)
}

func (s Server) script(verb string) *exec.Cmd {
	script := exec.Command(Root("deploy", "services", "services"), verb, s.name)
	script.Env = append(os.Environ(), s.env...)
	return script
}

func (s Server) check(verb string, out []byte, err error) {
	s.t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noInstaller {
		absent(s.t, "%s", strings.TrimSpace(string(out)))
	}
	if err != nil {
		s.t.Fatalf("%s %s: %v\n%s", verb, s.name, err, out)
	}
}

// FreeAddress returns a loopback address that nothing listens on, for a process that the test is about to start.
func FreeAddress(t testing.TB) string {
	t.Helper()
	return "127.0.0.1:" + freePorts(t, 1)[0]
}

// freePorts picks below the range of outgoing connections, one of which could otherwise take
// the port while its server starts or is down.
func freePorts(t testing.TB, count int) []string {
	t.Helper()
	const first, span = 20000, 12000
	var ports []string
	for _, offset := range rand.Perm(span) {
		port := strconv.Itoa(first + offset)
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		listener.Close()
		ports = append(ports, port)
		if len(ports) == count {
			return ports
		}
	}
	t.Fatal("no free port on 127.0.0.1")
	return nil
}
