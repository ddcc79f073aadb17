package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

func TestASummaryCountsOnlyItsSourcesNewMessages(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	run := func(source job.Source, id, text string) *kgo.Record {
		return broker.Record(kafka.Jobs, source, id, []byte(text))
	}
	broker.Write(run(hpc1, "old", `{"run_id":"old","user":"cy"}`))
	options := SummaryOptions{Bus: broker.Bus, Source: hpc1, Attributes: []string{"node_classes", "jobname"}}
	summary, err := BeginSummary(t.Context(), options)
	testenv.Must(t, err)
	written := func(indexed string) string {
		var text strings.Builder
		testenv.Must(t, summary.Write(t.Context(), &text, indexed))
		return text.String()
	}
	testenv.Equal(t, "with nothing new", written(""), "Cluster hpc1: 0 new records, 0 runs, 0 rejects.\n")

	records := []*kgo.Record{
		broker.Record(kafka.Events, hpc1, "", []byte("{}")),
		run(hpc1, "1", documents[0]),
		run(hpc1, "1", documents[0]),
		run(hpc1, "3", documents[2]),
		run(job.Source{Cluster: "hpc2", Scheduler: "pbs"}, "2", documents[1]),
	}
	envelope := schemas.Envelope{Cluster: hpc1.Cluster, Scheduler: hpc1.Scheduler}
	for i := range 6 {
		reject := schemas.Reject{Envelope: envelope, Reason: "torn", Line: fmt.Sprint(i)}
		records = append(records, broker.RejectRecord(reject))
	}
	broker.Write(records...)
	testenv.Equal(t, "the summary", written("The index holds them."), `Cluster hpc1: 1 new records, 2 runs, 6 rejects.
  rejected: torn: "0"
  rejected: torn: "1"
  rejected: torn: "2"
  rejected: torn: "3"
  rejected: torn: "4"
The index holds them.

user   jobs  core-hours  mean wait  cost  unpriced
ada       1         2.0    0:00:10  1.50         0
bob       1         1.0    0:00:00     -         1
total     2         3.0    0:00:10  1.50         1

node_classes  jobs  core-hours  mean wait  cost  unpriced
a+b              1         2.0    0:00:10  1.50         0
(none)           1         1.0    0:00:00     -         1
total            2         3.0    0:00:10  1.50         1

Unpriced runs:
     1  no type
`)
}
