package topology

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/producers"
	"github.com/qstream-hpc/qstream/topology/replay"
)

var quiet = slog.New(slog.DiscardHandler)

// accountingLog has one job that waits, and one run that has ended.
const accountingLog = "12/25/2026 10:00:00;Q;2.h;user=bob queue=workq Resource_List.jobs_running=100000 \n" +
	"12/25/2026 10:00:00;E;1.h;user=ada ctime=1798190000 start=1798191000 end=1798192800 Exit_status=0\n"

func addLogs(t *testing.T, cfg *config.Config) {
	dir := t.TempDir()
	testenv.Write(t, filepath.Join(dir, "20261225"), accountingLog)
	cfg.Logs = config.Path(dir)
	cfg.Cluster = "hpc1"
	cfg.Timezone = "UTC"
	cfg.Snapshots.Enabled = false
}

func startSite(t *testing.T) *kafkatest.Broker {
	broker := kafkatest.Start(t)
	addLogs(t, broker.Config)
	return broker
}

func planPriorities(cfg *config.Config) {
	cfg.Priority.Enabled = true
	cfg.Priority.DryRun = true
}

// once returns what Once prints. Its summary is the number of job documents in the topic at that moment.
func once(t *testing.T, cfg *config.Config) (string, error) {
	bus, err := Connect(t.Context(), cfg, quiet)
	testenv.Must(t, err)
	defer bus.Close()
	summarise := func(ctx context.Context, stdout io.Writer, _ string) error {
		_, end, err := bus.Span(ctx, kafka.Jobs, 0)
		fmt.Fprintln(stdout, "documents:", end)
		return err
	}
	var out strings.Builder
	err = Once(t.Context(), cfg, quiet, OnceOptions{Bus: bus, Stdout: &out, Summarise: summarise})
	return out.String(), err
}

func TestOnceOnTheEmbeddedBrokerSummarisesAndLeavesNothing(t *testing.T) {
	cfg := config.Default()
	addLogs(t, cfg)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var out string
	testenv.Must(t, Embed(t.Context(), cfg, func(context.Context) (err error) {
		out, err = once(t, cfg)
		return err
	}))
	testenv.Equal(t, "output", out, "documents: 1\n")
	left, err := os.ReadDir(scratch)
	testenv.Must(t, err)
	testenv.Equal(t, "files left", len(left), 0)
}

func TestOnceWritesPrioritiesAfterTheSummary(t *testing.T) {
	t.Parallel()
	cfg := startSite(t).Config
	planPriorities(cfg)
	out, err := once(t, cfg)
	testenv.Must(t, err)
	testenv.Contains(t, out, "documents: 1\n\nPriorities of the waiting jobs", "qalter", "2.h")
}

func TestOnceSummarisesIncompleteLogsButWritesNoPriority(t *testing.T) {
	t.Parallel()
	cfg := startSite(t).Config
	planPriorities(cfg)
	testenv.Must(t, os.Symlink("20261226", filepath.Join(string(cfg.Logs), "20261226"))) // a loop
	out, err := once(t, cfg)
	testenv.Equal(t, "incomplete", errors.Is(err, producers.ErrIncomplete), true)
	testenv.Equal(t, "output", out, "documents: 1\n")
}

func refusingServer(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnceSendsNothingIfOpenSearchRefuses(t *testing.T) {
	t.Parallel()
	broker := startSite(t)
	broker.Config.OpenSearch.URL = refusingServer(t)
	_, err := once(t, broker.Config)
	testenv.Equal(t, "it fails", err != nil, true)
	testenv.Equal(t, "lines sent", len(broker.ReadAll(kafka.Raw)), 0)
}

func untilStopped(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAFailedStageIsBlamedAndNotTheWorkThatItInterrupts(t *testing.T) {
	t.Parallel()
	failure := errors.New("a stage has failed")
	fail := func(context.Context) error { return failure }
	testenv.Equal(t, "error", runBeside(t.Context(), untilStopped, untilStopped, fail), failure)
}

func TestAnInterruptFailsASinglePassButNotAStage(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	testenv.Equal(t, "a pass", runBeside(ctx, untilStopped, untilStopped), context.Canceled)
	testenv.Equal(t, "a stage", runTogether(ctx, untilStopped), nil)
}

func TestRunWritesPrioritiesOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for _, enabled := range []bool{true, false} {
		broker := startSite(t)
		broker.Config.Priority.Enabled = enabled // with no PBS, so that the sink cannot start
		run := kafkatest.Go(t, func(ctx context.Context) error {
			return Run(ctx, broker.Config, quiet, io.Discard, nil)
		})
		if enabled {
			testenv.Contains(t, fmt.Sprint(run.Wait()), "PBS")
			continue
		}
		testenv.Eventually(t, "the document", func() bool { return len(broker.ReadAll(kafka.Jobs)) == 1 })
		testenv.Must(t, run.Stop())
	}
}

func TestStagesThatAreStartedApartWorkTogether(t *testing.T) {
	t.Parallel()
	cfg := startSite(t).Config
	planPriorities(cfg)
	var out kafkatest.Log
	kafkatest.Go(t, func(ctx context.Context) error { return Produce(ctx, cfg, quiet) })
	kafkatest.Go(t, func(ctx context.Context) error { return Process(ctx, cfg, quiet) })
	kafkatest.Go(t, func(ctx context.Context) error { return Prioritise(ctx, cfg, quiet, &out) })
	testenv.Eventually(t, "the waiting job's priority", func() bool { return out.Count("2.h") > 0 })
}

type stubPage struct{}

func newStubPage(Shared) Page {
	return stubPage{}
}

func (stubPage) ServeHTTP(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the page") }

func (stubPage) Run(ctx context.Context, _ *kafka.Bus) error { return untilStopped(ctx) }

// answers says whether the answer to a GET has some text.
func answers(url, text string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return err == nil && strings.Contains(string(body), text)
}

func TestRunServesThePageAndSaysWhyItIsNotReadyWhileKafkaIsDown(t *testing.T) {
	t.Parallel()
	cfg := config.Default()
	cfg.Brokers = []string{testenv.FreeAddress(t)}
	cfg.Listen = testenv.FreeAddress(t)
	run := kafkatest.Go(t, func(ctx context.Context) error { return Run(ctx, cfg, quiet, io.Discard, newStubPage) })
	url := "http://" + cfg.Listen
	testenv.Eventually(t, "the page", func() bool { return answers(url, "the page") })
	testenv.Eventually(t, "the reason", func() bool { return answers(url+"/readyz", "connecting to the brokers") })
	testenv.Must(t, run.Stop())
}

func TestReplayCreatesNoTopicsButConnectDoes(t *testing.T) {
	t.Parallel()
	broker := kafkatest.StartEmpty(t)
	cfg := broker.Config
	rawExists := func() bool {
		states, err := CheckTopics(t.Context(), broker.Bus, cfg.Kafka)
		testenv.Must(t, err)
		return states[0].Exists
	}
	err := Replay(t.Context(), cfg, quiet, io.Discard, replay.Options{})
	testenv.Contains(t, fmt.Sprint(err), "--topic-prefix")
	testenv.Equal(t, "topics after Replay", rawExists(), false)

	bus, err := Connect(t.Context(), cfg, quiet)
	testenv.Must(t, err)
	defer bus.Close()
	_, err = InspectTopics(t.Context(), bus, cfg.Kafka)
	testenv.Must(t, err)
}

func TestServePageServesThePage(t *testing.T) {
	t.Parallel()
	cfg := startSite(t).Config
	cfg.Listen = testenv.FreeAddress(t)
	kafkatest.Go(t, func(ctx context.Context) error { return ServePage(ctx, cfg, quiet, newStubPage) })
	testenv.Eventually(t, "the page", func() bool { return answers("http://"+cfg.Listen, "the page") })
}

// stubCluster keeps the qalter commands that it is given.
type stubCluster struct{ kafkatest.Log }

func (*stubCluster) Run(ctx context.Context) error { return untilStopped(ctx) }

func TestASimulationIsGivenTheQalterCommands(t *testing.T) {
	t.Parallel()
	cfg := startSite(t).Config
	cfg.Listen = testenv.FreeAddress(t)
	planPriorities(cfg)
	var cluster stubCluster
	kafkatest.Go(t, func(ctx context.Context) error { return Simulate(ctx, cfg, quiet, &cluster, newStubPage) })
	testenv.Eventually(t, "the waiting job's priority", func() bool { return cluster.Count("2.h") > 0 })
}

func TestIndexAndRunEndIfOpenSearchRefuses(t *testing.T) {
	t.Parallel()
	cfg := startSite(t).Config
	cfg.OpenSearch.URL = refusingServer(t)
	testenv.Contains(t, fmt.Sprint(Index(t.Context(), cfg, quiet)), "OpenSearch")
	testenv.Contains(t, fmt.Sprint(Run(t.Context(), cfg, quiet, io.Discard, nil)), "OpenSearch")
}

func TestProducingNeedsLogs(t *testing.T) {
	t.Parallel()
	cfg := kafkatest.Start(t).Config
	testenv.Contains(t, fmt.Sprint(Produce(t.Context(), cfg, quiet)), "give --logs PATH")
	out, err := once(t, cfg)
	testenv.Contains(t, fmt.Sprint(err), "give --logs PATH")
	testenv.Equal(t, "output", out, "")
}
