//go:build bench

package acceptance_test

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// bareBulk sends documents that are ready in memory, in requests of the sink's size and number.
func (s *site) bareBulk(documents []string) float64 {
	index := "/bare_" + s.cluster
	runID := regexp.MustCompile(`"run_id":("\w+")`)
	s.search(http.MethodPut, index, testenv.Read(s.t, testenv.Root("schemas", "mapping.json")), nil)
	defer s.search(http.MethodDelete, index, "", nil)
	var bodies []string
	for chunk := range slices.Chunk(documents, 1000) {
		var body bytes.Buffer
		for _, document := range chunk {
			fmt.Fprintf(&body, "{\"create\":{\"_id\":%s}}\n%s", runID.FindStringSubmatch(document)[1], document)
		}
		bodies = append(bodies, body.String())
	}
	return seconds(func() {
		var requests errgroup.Group
		requests.SetLimit(2)
		for _, body := range bodies {
			requests.Go(func() error {
				return s.trySearch(http.MethodPost, index+"/_bulk?filter_path=errors", body, nil)
			})
		}
		testenv.Must(s.t, requests.Wait())
		s.search(http.MethodPost, index+"/_refresh", "", nil)
	})
}

func BenchmarkIndexing(b *testing.B) {
	const runs = 100_000
	s := newSite(b).onServices()
	s.simulate(simulate.Options{Seed: 1}).write(0, runs)
	documents := slices.Collect(strings.Lines(s.run("convert", "--to", "jobs")))
	s.bareBulk(documents[:runs/3]) // warms OpenSearch up
	bare := s.bareBulk(documents)
	fill := func(figure string, command ...string) float64 {
		return seconds(func() {
			running := s.start(command...)
			await(func() bool {
				time.Sleep(200 * time.Millisecond)
				count, _ := s.tryCount("") // none, until the index exists
				return count == runs
			})
			running.kill()
			b.ReportMetric(running.cpu(), figure+"-own-cpu-s")
		})
	}
	backfill := fill("backfill", "run")

	// The sink alone stands for a site where the other stages do not take OpenSearch's cores.
	s.search(http.MethodDelete, "/qstream_jobs_"+s.cluster+"*", "", nil)
	admin := kadm.NewClient(s.kafka())
	await(func() bool {
		_, err := admin.DeleteGroup(b.Context(), s.topic("opensearch"))
		return err == nil
	})
	sink := fill("sink", "sink", "opensearch")

	replaying := s.start("replay")
	replay := seconds(func() { replaying.awaitSaying("now serves") })
	replaying.expect(0)
	b.ReportMetric(replaying.cpu(), "replay-own-cpu-s")
	bare = (bare + s.bareBulk(documents)) / 2
	b.ReportMetric(runs/bare, "bare-docs/s")
	b.ReportMetric(100*bare/backfill, "backfill-%")
	b.ReportMetric(100*bare/sink, "sink-%")
	b.ReportMetric(100*bare/replay, "replay-%")
}
