//go:build systemd

package systemdtest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

var stages = []string{
	"qstream-produce", "qstream-process", "qstream-sink-opensearch", "qstream-sink-qalter", "qstream-serve",
}

func (s *site) systemctl(verb string, units ...string) {
	s.t.Helper()
	s.sh("systemctl " + verb + " " + strings.Join(units, " "))
}

func TestInstallingStartsNothing(t *testing.T) {
	s := newSite(t, newPackage)
	testenv.Equal(t, "active", s.sh("systemctl list-units --no-legend 'qstream*'"), "")
	testenv.Equal(t, "enabled", s.sh("find /etc/systemd/system -name 'qstream*'"), "")
}

func TestACrashIsRestartedAndLeavesNoCore(t *testing.T) {
	s := newSite(t, newPackage)
	s.systemctl("enable --now", "qstream")
	s.expectWork("root")
	process := "/proc/" + s.property("qstream", "MainPID")
	testenv.Equal(t, "the memory in a dump", s.sh("cat "+process+"/coredump_filter"), "00000000")
	testenv.Equal(t, "the limit", s.sh("awk '/core file/ { print $5, $6 }' "+process+"/limits"), "0 0")

	for _, signal := range []string{"QUIT", "SEGV", "KILL", "HUP"} {
		s.crash(signal, "qstream")
		s.expectWork("root")
	}
	s.awaitJournal("qstream", "main.main()")
	s.awaitJournal("qstream", "status=6/ABRT")
}

func TestAWrongConfigurationIsNotRestarted(t *testing.T) {
	s := newSite(t, newPackage)
	s.append(configuration, "log_level: loud\n")
	for _, unit := range append([]string{"qstream"}, stages...) {
		s.systemctl("start", unit)
		s.awaitRefusal(unit)
		s.awaitJournal(unit, "log_level")
	}
}

func TestRootsUnitReadsThePricesThatTheTimersUnitFetched(t *testing.T) {
	const item = `{"product": {"attributes": {"instanceType": "z1.large", "marketoption": "OnDemand"}},
		"terms": {"OnDemand": {"0": {"priceDimensions": {"0": {"unit": "Hrs", "pricePerUnit": {"USD": "0.25"}}}}}}}`
	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"PriceList": [%q]}`, item)
	}))
	defer aws.Close()
	s := newSite(t, newPackage)
	s.append("/etc/qstream/qstream-prices.environment", "AWS_ENDPOINT_URL="+aws.URL+
		"\nAWS_EC2_METADATA_DISABLED=true\nAWS_ACCESS_KEY_ID=key\nAWS_SECRET_ACCESS_KEY=secret\nAWS_REGION=eu-test-1\n")
	s.append(configuration, "prices: /var/lib/qstream/prices/prices.csv\n")

	s.systemctl("start", "qstream-prices")
	testenv.Contains(t, s.sh("cat /var/lib/qstream/prices/prices.csv"), "z1.large", "0.25")
	s.systemctl("start", "qstream")
	s.expectWork("root")
	s.systemctl("start", "qstream-prices")
	s.awaitJournal("qstream-prices", "1 unchanged")
}

// These share the services, which take long to start.
func TestOnKafkaAndOpenSearch(t *testing.T) {
	services := startServices(t)
	for _, test := range []struct {
		name, deb string
		run       func(*site)
	}{
		{"every stage restarts", newPackage, everyStageRestarts},
		{"one process reads the passwords", newPackage, oneProcessReadsThePasswords},
		{"an unreadable secret gets its remedy", newPackage, anUnreadableSecretGetsItsRemedy},
		{"the sink as an operator", newPackage, theSinkAsAnOperator},
		{"an operator from the start", newPackage, anOperatorFromTheStart},
		{"upgrade", releasedPackage, upgrade},
		{"removal", newPackage, removal},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSite(t, test.deb)
			s.use(services)
			test.run(s)
		})
	}
}

func everyStageRestarts(s *site) {
	s.systemctl("enable --now", stages...)
	s.expectWork("root")
	s.crash("QUIT", stages...)
	s.expectWork("root")

	s.systemctl("stop", stages...)
	for _, unit := range stages {
		testenv.Equal(s.t, unit+"'s stop", s.property(unit, "Result"), "success")
	}
}

func oneProcessReadsThePasswords(s *site) {
	s.systemctl("start", "qstream")
	s.expectWork("root")
}

func anUnreadableSecretGetsItsRemedy(s *site) {
	const remedy = "permission denied; for the systemd units, give the file the owner root, the group qstream"
	for unit, owner := range map[string]string{"qstream-produce": "qstream", "qstream-process": "root"} {
		s.sh("cd /etc/qstream; chown " + owner + ": kafka-password; chmod 600 kafka-password")
		s.systemctl("start", unit)
		s.awaitRefusal(unit)
		s.awaitJournal(unit, "kafka-password: "+remedy)
	}

	s.sh("cd /etc/qstream; chown root:qstream kafka-password; chmod 640 kafka-password")
	s.sh("install -m 600 /dev/null /etc/qstream/client.pem")
	s.append("/etc/qstream/qstream-serve.environment",
		"QSTREAM_KAFKA_TLS_CERT_FILE=/etc/qstream/client.pem\nQSTREAM_KAFKA_TLS_KEY_FILE=/etc/qstream/client.pem\n")
	s.systemctl("start", "qstream-serve")
	s.awaitRefusal("qstream-serve")
	s.awaitJournal("qstream-serve", "client.pem: "+remedy)
}

func theSinkAsAnOperator(s *site) {
	const sink, producer = "qstream-sink-qalter", "qstream-produce"
	s.systemctl("start", stages...)
	s.expectWork("root")

	// The obvious drop-in is not enough, which also shows that the stand-in needs its setuid bit.
	s.append("/etc/systemd/system/"+sink+".service.d/50-operator.conf", "[Service]\nUser=qstream\nNoNewPrivileges=no\n")
	s.sh("systemctl daemon-reload; systemctl restart " + sink)
	s.awaitJournal(sink, "bind: permission denied")

	s.becomeOperator()
	s.systemctl("restart", sink, producer)
	s.expectWork("qstream")

	// Snapshots are the producer's calls to PBS. It must take neither the folder nor the budget from the sink.
	s.append("/etc/qstream/"+producer+".environment", "QSTREAM_SNAPSHOTS_ENABLED=true\n")
	for _, budget := range []string{"touch -d @0 /var/lib/qstream/budget-*", "rm /var/lib/qstream/budget-*"} {
		s.systemctl("stop", sink, producer)
		s.sh(budget)
		s.systemctl("start", producer)
		s.await("find /var/lib/qstream -name 'budget-*' -user qstream -mmin -10 | grep .")
		s.systemctl("start", sink)
		s.expectWork("qstream")
	}

	s.sh("rm /etc/systemd/system/qstream-*.service.d/50-operator.conf; systemctl daemon-reload")
	s.systemctl("restart", sink, producer)
	s.expectWork("root")
}

// The producer cannot start before the sink has made their folder.
func anOperatorFromTheStart(s *site) {
	s.becomeOperator()
	s.systemctl("start", "qstream-produce")
	s.systemctl("start", stages...)
	s.expectWork("qstream")
}

func upgrade(s *site) {
	s.systemctl("enable --now", stages...)
	s.expectWork("root")
	testenv.Contains(s.t, s.sh("qstream version"), "50742f0")
	settings := s.sh("cat " + configuration)

	// The released units stay down after a crash, which shows that the signal below makes a real one.
	s.sh("kill -s QUIT " + s.property("qstream-serve", "MainPID"))
	s.awaitRefusal("qstream-serve")
	s.systemctl("start", "qstream-serve")

	s.install(newPackage)
	testenv.Equal(s.t, "the configuration", s.sh("cat "+configuration), settings)
	testenv.Equal(s.t, "the unit that did not run", s.property("qstream", "ActiveState"), "inactive")
	s.expectWork("root")
	for unit, pid := range s.pids(stages) {
		testenv.Equal(s.t, unit, s.property(unit, "UnitFileState"), "enabled")
		// The old program would be "/usr/bin/qstream (deleted)".
		testenv.Equal(s.t, unit+"'s program", s.sh("readlink /proc/"+pid+"/exe"), "/usr/bin/qstream")
	}
	s.crash("QUIT", stages...)
	s.expectWork("root")
}

func removal(s *site) {
	s.systemctl("enable --now", stages...)
	s.systemctl("enable", "qstream", "qstream-prices.timer")
	s.expectWork("root")
	pids := s.pids(stages)

	s.sh("dpkg --remove qstream")
	for _, pid := range pids {
		s.sh("test ! -e /proc/" + pid)
	}
	testenv.Equal(s.t, "units", s.sh("systemctl list-units --all --no-legend 'qstream*'"), "")
	testenv.Equal(s.t, "files", s.sh("find /etc/systemd /usr/lib/systemd /usr/bin -name 'qstream*'"), "")
	testenv.Contains(s.t, s.sh("cat "+configuration), s.cluster)

	s.sh("dpkg --purge qstream")
	testenv.Equal(s.t, "left by a purge", s.sh("ls /etc/qstream"), "kafka-password\nsearch-password")
}
