package kafka_test

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestAJobsStandingTravelsInItsHeaders(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	source := job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	for _, sent := range []wire.Document{
		{Source: source, RunID: "a", JSON: []byte("{}")},
		{Source: source, RunID: "b", JSON: []byte("{}"), Revision: 12, Provisional: true, YieldsTo: "x"},
		{Source: source, RunID: "c", JSON: []byte("{}"), Replaces: "y"},
	} {
		testenv.Equal(t, sent.RunID, kafka.ReadJob(broker.JobRecord(&sent)), sent)
	}
}
