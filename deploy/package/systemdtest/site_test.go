//go:build systemd

package systemdtest_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

const (
	newPackage      = "dist/*.deb"
	releasedPackage = "bin/qstream-50742f0.deb"
	configuration   = "/etc/qstream/qstream.yaml"
	// alters is where the stand-in's qalter notes its calls. The units can write nowhere else.
	alters = "/var/lib/qstream/alters"
)

// site is a controller with qstream installed, and with priorities on.
type site struct {
	*container
	cluster string
	// rounds counts the calls of expectWork.
	rounds int
	// index is the address of the cluster's index, or empty without OpenSearch.
	index string
}

func newSite(t *testing.T, deb string) *site {
	s := &site{container: boot(t), cluster: testenv.Name(t)}
	s.installPBS()
	s.install(deb)
	s.append(configuration, "cluster: "+s.cluster+"\ntimezone: UTC\npriority: true\nsnapshots: {enabled: false}\n")
	return s
}

func (s *site) installPBS() {
	s.append("/etc/pbs.conf", "PBS_EXEC=/opt/stand-in\nPBS_HOME=/var/spool/stand-in\nPBS_SERVER=pbs1\n")
	s.append("/opt/stand-in/sbin/pbs_iff", testenv.Read(s.t, os.Args[0]))
	s.append("/opt/stand-in/command", testenv.Read(s.t, "pbs.sh"))
	s.append(accountingLog(time.Now()), "")
	s.sh(`cd /opt/stand-in
		chmod 4755 sbin/pbs_iff
		chmod 755 command
		mkdir bin
		for name in qalter qmgr qselect qstat; do ln command bin/$name; done
		chmod 750 /var/spool/stand-in/server_priv`)
}

// services are a Kafka that asks for a password, and an OpenSearch that is sent one but has no way to check it.
type services struct{ broker, search string }

func startServices(t *testing.T) services {
	const scram = "listener.name.secure.scram-sha-512.sasl.jaas.config="
	kafka := testenv.PrivateKafka(t, testenv.KafkaOptions{
		SecureProtocol: "SASL_PLAINTEXT",
		SCRAMUsers:     map[string]string{"qstream": "hunter2"},
		Properties: []string{
			"sasl.enabled.mechanisms=SCRAM-SHA-512",
			scram + "org.apache.kafka.common.security.scram.ScramLoginModule required;",
		},
	})
	return services{broker: kafka.SecureBrokers[0], search: testenv.PrivateOpenSearch(t).URL}
}

// use makes the password files as docs/install.md says.
func (s *site) use(services services) {
	for _, file := range []string{"/etc/qstream/kafka-password", "/etc/qstream/search-password"} {
		s.sh("install -o root -g qstream -m 0640 /dev/null " + file)
		s.append(file, "hunter2\n")
	}
	s.append(configuration, fmt.Sprintf(`
brokers: [%s]
topic_prefix: %s
kafka:
  partitions: 1
  sasl: {mechanism: scram-sha-512, username: qstream, password_file: kafka-password}
opensearch: {url: "%s", username: qstream, password_file: search-password}
`, services.broker, s.cluster, services.search))
	s.index = services.search + "/edh_jobs_" + s.cluster + "_openpbs-default"
}

// becomeOperator installs the drop-ins as docs/install.md says.
func (s *site) becomeOperator() {
	s.sh("cp -R /usr/share/qstream/operator/. /etc/systemd/system; systemctl daemon-reload")
}

// expectWork logs a run and a waiting job of a new user. It waits until an account has ranked the job,
// and until the run is on the page and in the index.
func (s *site) expectWork(account string) {
	s.t.Helper()
	s.rounds++
	user := fmt.Sprint("user", s.rounds)
	ran := 2 * s.rounds
	waiting := ran + 1
	now := time.Now().Unix()
	s.record("E", ran, fmt.Sprintf("user=%s queue=workq start=%d end=%d Exit_status=0", user, now-60, now))
	// PBS ends a Q with a blank. Without it, the record would count as cut short.
	s.record("Q", waiting, fmt.Sprintf("user=%s queue=workq ctime=%d Resource_List.jobs_running=100000 ", user, now))

	s.await(fmt.Sprintf("grep -x '%s -l jobs_running=0 %d.pbs1' %s", account, waiting, alters))
	s.awaitAnswer("http://127.0.0.1:8470/state.json", `"user":"`+user+`"`)
	if s.index != "" {
		s.awaitAnswer(s.index+"/_count", fmt.Sprintf(`"count":%d,`, s.rounds))
	}
}

func (s *site) record(kind string, job int, text string) {
	s.t.Helper()
	now := time.Now().UTC()
	stamp := now.Format("01/02/2006 15:04:05")
	s.append(accountingLog(now), fmt.Sprintf("%s;%s;%d.pbs1;%s\n", stamp, kind, job, text))
}

func accountingLog(day time.Time) string {
	return "/var/spool/stand-in/server_priv/accounting/" + day.UTC().Format("20060102")
}

func (s *site) awaitAnswer(url, text string) {
	s.t.Helper()
	testenv.Eventually(s.t, text+" at "+url, func() bool {
		response, err := http.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // a part will be asked for again
		return strings.Contains(string(body), text)
	})
}
