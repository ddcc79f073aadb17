package doctor

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// newConfig is that of a host with no logs, no services and no PBS.
func newConfig() *config.Config {
	cfg := config.Default()
	cfg.Cluster = "hpc1"
	cfg.Timezone = "UTC"
	return cfg
}

// expect runs all checks, and looks for findings. The run must fail if, and only if, it prints a failure.
func expect(t *testing.T, cfg *config.Config, findings ...string) string {
	t.Helper()
	var out strings.Builder
	err := Run(t.Context(), cfg, &out)
	testenv.Contains(t, out.String(), findings...)
	testenv.Equal(t, "it fails after "+out.String(), err != nil, strings.Contains(out.String(), "FAIL"))
	return out.String()
}

func expectNot(t *testing.T, output, finding string) {
	t.Helper()
	if strings.Contains(output, finding) {
		t.Errorf("%q is in:\n%s", finding, output)
	}
}

func TestAHostWithNothingGetsOnlyWarnings(t *testing.T) {
	t.Parallel()
	testenv.Equal(t, "output", "\n"+expect(t, newConfig()), `
WARN  logs        no accounting folder is known, so this host cannot produce
                  Remedy: on a controller, give --logs PATH or set PBS_CONF_FILE
WARN  prices      there is no price book and no rate, so runs are unpriced
                  Remedy: give --prices FILE, or set costs.rates
-     kafka       no brokers are configured; run embeds one, which keeps nothing
-     opensearch  no URL is configured, so nothing is indexed
-     pbs         not installed here, so there are no snapshots and no priorities
`)
}

func TestTheErrorCountsFailuresAndWarnings(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	cfg.Priority.Enabled = true // with no PBS
	testenv.Equal(t, "error", fmt.Sprint(Run(t.Context(), cfg, io.Discard)), "failed checks: 1, warnings: 2")
}

func TestAnInterruptedRunIsNoSuccessAndHasNoFindings(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	testenv.Equal(t, "error", Run(ctx, newConfig(), &out), context.Canceled)
	testenv.Equal(t, "findings", out.String(), "")
}

func TestAWrongTimeZoneIsFound(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	cfg.Logs = config.Path(testenv.Testdata("openpbs", "lifecycle"))
	for zone, want := range map[string]string{
		"UTC":          "ok    time zone",
		"Asia/Kolkata": "FAIL  time zone   read in Asia/Kolkata, the stamps are -5h30m0s off",
		"CEST":         `FAIL  time zone   timezone: "CEST" is not`,
	} {
		cfg.Timezone = zone
		expect(t, cfg, "ok    logs        1 in ", "the newest is 20261225", want)
	}
}

func TestLogsThatAreMissingOrSayNothingOfTheZone(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	dir := filepath.Join(t.TempDir(), "accounting")
	cfg.Logs = config.Path(dir)
	expect(t, cfg, "FAIL  logs")
	testenv.Must(t, os.Mkdir(dir, 0o755))
	expect(t, cfg, "holds no accounting log yet")
	testenv.Write(t, filepath.Join(dir, "20261225"), "12/25/2026 10:00:00;D;1.pbs1;requestor=root@pbs1\n")
	expect(t, cfg, "-     time zone   UTC; the newest log has no record to check it by")
}

func TestWhatIsNotReadAmongTheLogsIsNamed(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	dir := t.TempDir()
	cfg.Logs = config.Path(dir)
	testenv.Must(t, os.Mkdir(filepath.Join(dir, "old"), 0o755))
	testenv.Write(t, filepath.Join(dir, "2025.zip"), "PK\x03\x04")
	output := expect(t, cfg, `WARN  logs        "old" is not read: it is a folder`, "2025.zip: it is compressed")
	expectNot(t, output, "no accounting log yet")
}

func TestPricesAreCountedAndABrokenBookFails(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	cfg.Costs.Rates = []tariff.Rate{{CoreHour: 1}}
	expect(t, cfg, "ok    prices      1 site rates")
	book := testenv.Write(t, filepath.Join(t.TempDir(), "prices.csv"), "instance_type,usd_per_hour\na,1\nb,2\n")
	cfg.Prices = config.Path(book)
	expect(t, cfg, "ok    prices      2 instance types and 1 site rates")
	testenv.Write(t, book, "instance_type,usd_per_hour,,Note,regoin\na,0.5,,,east\n")
	expect(t, cfg, `-     prices      these columns are not read: ["Note" "regoin"]`)
	testenv.Write(t, book, "instance_type,usd_per_hour\na,free\n")
	expect(t, cfg, "FAIL  prices", "line 2")
}

func TestKafkasTopicsAreCheckedAndNotCreated(t *testing.T) {
	t.Parallel()
	cfg := kafkatest.Start(t).Config // its topics have Kafka's default retention
	expect(t, cfg, "ok    kafka       "+cfg.Brokers[0]+" answers", "Kafka will delete history that replay needs")
	cfg.Kafka.Partitions = 3
	expect(t, cfg, "FAIL  kafka")
	cfg.TopicPrefix = "other"
	for range 2 {
		expect(t, cfg, "WARN  kafka       topic other.raw does not exist yet")
	}
}

func TestOpenSearchsIndexIsJudged(t *testing.T) {
	t.Parallel()
	const alias = "edh_jobs_hpc1_openpbs-default"
	index := func(mappingVersion int) string {
		stamp := fmt.Sprintf(`{"cluster":"hpc1","scheduler":"openpbs-default","mapping_version":%d}`, mappingVersion)
		return `{"ours": {"aliases": {"` + alias + `": {}}, "mappings": {"_meta": {"qstream": ` + stamp + `}}}}`
	}
	for indices, want := range map[string]string{
		`{}`:                    "ok    opensearch  it answers; " + alias + " comes with the first run",
		index(1000):             "ok    opensearch  " + alias + " serves ours",
		index(0):                "WARN  opensearch  " + alias + " has the mapping of an earlier release",
		`{"` + alias + `": {}}`: "FAIL  opensearch  qstream did not create the index " + alias,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, indices)
		}))
		t.Cleanup(server.Close)
		cfg := newConfig()
		cfg.OpenSearch.URL = server.URL
		expect(t, cfg, want)
	}
}

func TestASessionTimeoutThatTheBrokersRefuseIsAFailure(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	cfg.Brokers = kafkatest.StartEmpty(t, kfake.GroupMinSessionTimeout(10*time.Second)).Config.Brokers
	expect(t, cfg, "FAIL  kafka", "join group qstream.process: kafka.session_timeout is 6s")
	cfg.Kafka.SessionTimeout = 10 * time.Second
	expectNot(t, expect(t, cfg), "FAIL")
}

func TestRatesAndLabelsAreHeldAgainstTheLogs(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	cfg.Logs = config.Path(testenv.Root("examples", "logs"))
	cfg.Costs.Rates = []tariff.Rate{{CoreHour: 1}}
	expect(t, cfg, "ok    rates       each rate and factor fits some run")

	people := testenv.Write(t, filepath.Join(t.TempDir(), "people.csv"), "user,team\nalice,a\nbob,a\ncarol,b\ndave,b\n")
	cfg.Labels = map[string]config.Label{"team": {From: "user", File: config.Path(people)}}
	cfg.Costs.Factors = []tariff.Factor{{Queue: "shrot", Factor: 2}, {Queue: "weekend", Factor: 2}}
	expect(t, cfg, `FAIL  rates       No run has the queue "shrot"`, `The nearest is "short".`,
		`WARN  rates       No run has the queue "weekend"`, "gives no team for the user erin, frank.")
}

func TestABookThatCannotBeConvertedFails(t *testing.T) {
	t.Parallel()
	cfg := newConfig()
	cfg.Prices = config.Path(testenv.Root("examples", "prices.csv"))
	cfg.Costs.Currency = "EUR"
	expect(t, cfg, "FAIL  prices      runs on instances are unpriced: costs.usd_rates")
}
