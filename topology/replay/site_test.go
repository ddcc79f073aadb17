package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

func TestMain(m *testing.M) {
	followFor = time.Millisecond
	m.Run()
}

// testSite is a replay's surroundings. Its price book is that of testdata/edh.
type testSite struct {
	*opensearchtest.Server
	t      *testing.T
	broker *kafkatest.Broker
	alias  string
	log    kafkatest.Log
	// logged is the length of the accounting log.
	logged int64
}

func newSite(t *testing.T, server *opensearchtest.Server) *testSite {
	s := &testSite{Server: server, t: t, broker: kafkatest.Start(t), alias: opensearch.Alias(server.Source)}
	s.broker.Config.Cluster = s.Source.Cluster
	s.broker.Config.Prices = config.Path(testenv.Testdata("edh", "prices.csv"))
	s.broker.Config.Costs.BootTime = 0
	return s
}

// onBoth runs a test on the stand-in and on the real OpenSearch.
func onBoth(t *testing.T, test func(t *testing.T, s *testSite)) {
	opensearchtest.Both(t, func(t *testing.T, server *opensearchtest.Server) { test(t, newSite(t, server)) })
}

// produce adds lines of the accounting log to the raw topic.
func (s *testSite) produce(lines ...string) {
	var records []*kgo.Record
	for _, text := range lines {
		records = append(records, s.broker.RawRecord(&wire.Line{
			Source:   s.Source,
			Position: job.Position{File: "20260824T144744-0123456789abcdef", Name: "20260824", Offset: s.logged},
			Kind:     wire.KindLine,
			Timezone: "UTC",
			Text:     []byte(text),
		}))
		s.logged += int64(len(text)) + 1
	}
	s.broker.Write(records...)
}

// ended is the record of a job that held an hpc6a.48xlarge for an hour, which costs $2.88.
func ended(id int) string {
	return fmt.Sprintf("08/24/2026 14:00:00;E;%d.h;user=ada ctime=1787570000 start=1787576400 end=1787580000 "+
		"Resource_List.nodect=1 Resource_List.instance_types=hpc6a.48xlarge Exit_status=0", id)
}

func (s *testSite) try(ctx context.Context, options Options) (output string, err error) {
	var stdout strings.Builder
	site := Site{
		Source:     s.Source,
		Bus:        s.broker.Bus,
		Processing: processors.SettingsOf(s.broker.Config),
		OpenSearch: s.Config,
		Log:        s.log.Logger(),
		Health:     &health.Registry{},
		Stdout:     &stdout,
	}
	err = Run(ctx, site, options)
	return stdout.String(), err
}

// replay must succeed, and returns the output.
func (s *testSite) replay(options Options) string {
	s.t.Helper()
	output, err := s.try(s.t.Context(), options)
	testenv.Must(s.t, err)
	return output
}

// fail must fail, and returns the error's text.
func (s *testSite) fail(options Options) string {
	s.t.Helper()
	output, err := s.try(s.t.Context(), options)
	if err == nil {
		s.t.Fatalf("it succeeded:\n%s", output)
	}
	return err.Error()
}

// served returns a field of each document that dashboards see, by job_id.
func (s *testSite) served(field string) map[string]string {
	s.t.Helper()
	values := map[string]string{}
	for _, text := range s.Documents(s.alias) {
		fields, err := document.Decode([]byte(text))
		testenv.Must(s.t, err)
		values[fields.Text("job_id")] = fields.Text(field)
	}
	return values
}

func (s *testSite) jobIDs() []string { return slices.Sorted(maps.Keys(s.served("job_id"))) }
