package report

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var hpc1 = job.Source{Cluster: "hpc1", Scheduler: "pbs"}

func writeEnd(broker *kafkatest.Broker, source job.Source, user string) {
	text := "08/24/2026 14:47:44;E;17.h;user=" + user + " jobname=logged start=1787582803 end=1787582864 Exit_status=0"
	broker.Write(broker.RawRecord(&wire.Line{
		Source:   source,
		Position: job.Position{File: "20260824T144744-0123456789abcdef", Name: "20260824"},
		Kind:     wire.KindLine,
		Timezone: "UTC",
		Text:     []byte(text),
	}))
}

func writeAdopted(broker *kafkatest.Broker, id string) {
	text := `{"job_id":"` + id + `","user":"ada","jobname":"adopted","start":1787582803,"end":1787582864}`
	broker.Write(broker.RawRecord(&wire.Line{Source: hpc1, Kind: wire.KindAdopted, Text: []byte(text)}))
}

// groupsInTopic lists the rows of a report by one field.
func groupsInTopic(t *testing.T, broker *kafkatest.Broker, field string, only job.Source) string {
	r := New(Options{By: []string{field}})
	prices, err := tarifffiles.Load(broker.Config.Tariff())
	testenv.Must(t, err)
	topic := RawTopic{Bus: broker.Bus, Cluster: only.Cluster, Scheduler: only.Scheduler}
	testenv.Must(t, r.Read(t.Context(), Input{History: topic, Tariff: prices, Log: slog.New(slog.DiscardHandler)}))
	var groups []string
	for _, row := range r.Rows() {
		groups = append(groups, strings.Join(row.Values, ","))
	}
	return strings.Join(groups, " ")
}

func TestATopicIsNarrowedByClusterAndScheduler(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	writeEnd(broker, hpc1, "ada")
	writeEnd(broker, job.Source{Cluster: "hpc1", Scheduler: "other"}, "bob")
	writeEnd(broker, job.Source{Cluster: "hpc2", Scheduler: "pbs"}, "cy")
	for only, want := range map[job.Source]string{
		{}:                 "ada bob cy",
		{Cluster: "hpc1"}:  "ada bob",
		{Scheduler: "pbs"}: "ada cy",
		hpc1:               "ada",
	} {
		testenv.Equal(t, only.String(), groupsInTopic(t, broker, "user", only), want)
	}
}

func TestTheLogWinsOverAnAdoptedDocumentThatCameFirst(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t)
	writeAdopted(broker, "17")
	writeEnd(broker, hpc1, "ada")
	testenv.Equal(t, "one run in both", groupsInTopic(t, broker, "jobname", hpc1), "logged")
	writeAdopted(broker, "18")
	testenv.Equal(t, "with one that only EDH has", groupsInTopic(t, broker, "jobname", hpc1), "adopted logged")
}
