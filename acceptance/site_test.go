// Package acceptance_test runs the built command as its users do, on real Kafka and OpenSearch.
//
// A test makes a site (site_test.go), starts commands on it (process_test.go), and reads the services with plain
// clients (kafka_test.go, opensearch_test.go). PBS is a stand-in (standin_test.go), except under the build tag pbs.
package acceptance_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// site is one cluster's settings and files. It has no PBS, and no service until it is given one.
type site struct {
	t                  testing.TB
	dir, logs, cluster string
	variables          map[string]string
}

func newSite(t testing.TB) *site {
	testenv.SkipIfShort(t, "the built command")
	dir := t.TempDir()
	// The command sees only these variables, so it finds neither this host's PBS nor its AWS account.
	variables := map[string]string{
		"PBS_CONF_FILE":               testenv.Write(t, filepath.Join(dir, "pbs.conf"), ""),
		"TMPDIR":                      dir,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ACCESS_KEY_ID":           "key",
		"AWS_SECRET_ACCESS_KEY":       "secret",
		"AWS_ENDPOINT_URL":            "http://127.0.0.1:1",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
	logs := filepath.Join(dir, "accounting")
	s := &site{t: t, dir: dir, logs: logs, cluster: testenv.Cluster(t), variables: variables}
	return s.set("logs", s.logs, "cluster", s.cluster, "timezone", "UTC", "state_dir", filepath.Join(dir, "state"))
}

// set takes pairs of a setting and its value.
func (s *site) set(pairs ...string) *site {
	for pair := range slices.Chunk(pairs, 2) {
		s.variables["QSTREAM_"+strings.ToUpper(pair[0])] = pair[1]
	}
	return s
}

func (s *site) get(setting string) string { return s.variables["QSTREAM_"+strings.ToUpper(setting)] }

// with is a copy that differs in some settings.
func (s *site) with(pairs ...string) *site {
	other := *s
	other.variables = maps.Clone(s.variables)
	return other.set(pairs...)
}

// sibling is another cluster on the same services.
func (s *site) sibling() *site {
	other := s.with()
	other.cluster = testenv.Cluster(s.t)
	other.logs = filepath.Join(s.dir, other.cluster)
	return other.set("cluster", other.cluster, "logs", other.logs)
}

func (s *site) onKafka() *site {
	return s.set("brokers", testenv.Kafka(s.t)[0], "topic_prefix", testenv.Prefix(s.t), "kafka_partitions", "1")
}

func (s *site) onServices() *site { return s.onKafka().set("opensearch", testenv.OpenSearch(s.t)) }

func (s *site) file(name, text string) string {
	return testenv.Write(s.t, filepath.Join(s.dir, name), text)
}

func (s *site) writeLog(name, text string) string {
	return testenv.Write(s.t, filepath.Join(s.logs, name), text)
}

func (s *site) appendLog(name, text string) {
	testenv.Must(s.t, os.MkdirAll(s.logs, 0o755))
	file, err := os.OpenFile(filepath.Join(s.logs, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	testenv.Must(s.t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	testenv.Must(s.t, err)
}
