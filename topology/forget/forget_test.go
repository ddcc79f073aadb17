package forget

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// lifecycleID is that of the recorded log, as a producer of version 1 stored it.
const lifecycleID = "20261225T173515-65cb7e512944fd16"

// site has three files, of which two have one name.
func newSite(t *testing.T) *kafkatest.Broker {
	broker := kafkatest.Start(t)
	servers := map[job.FileID]string{lifecycleID: "ours", "20261225T1-b": "other", "20261226T1-c": "other"}
	for id, server := range servers {
		broker.Write(broker.RawRecord(&wire.Line{
			Source: broker.Config.Source(), Position: job.Position{File: id, Name: string(id[:8])},
			Kind: wire.KindLine, Text: []byte("12/25/2026 10:00:00;Q;1." + server + ";queue=workq"),
		}))
	}
	return broker
}

func run(t *testing.T, broker *kafkatest.Broker, options Options) (said string, forgotten []job.FileID) {
	var stdout strings.Builder
	err := Run(t.Context(), broker.Bus, broker.Config.Source(), options, &stdout)
	sent, listErr := processors.ListFiles(t.Context(), broker.Bus, broker.Config.Source())
	testenv.Must(t, listErr)
	for _, file := range sent {
		if file.IsForgotten {
			forgotten = append(forgotten, file.ID)
		}
	}
	return fmt.Sprint(stdout.String(), err), forgotten
}

func TestWhichFilesAreForgotten(t *testing.T) {
	t.Parallel()
	recorded := testenv.Testdata("openpbs", "lifecycle", "20261225")
	for name, c := range map[string]struct {
		options Options
		says    string
		want    []job.FileID
	}{
		"by id":     {Options{Files: []string{"20261225T1-b"}}, "qstream replay", []job.FileID{"20261225T1-b"}},
		"by name":   {Options{Files: []string{"20261226"}}, "--undo", []job.FileID{"20261226T1-c"}},
		"by path":   {Options{Files: []string{recorded}}, "ours", []job.FileID{lifecycleID}},
		"by folder": {Options{Files: []string{filepath.Dir(recorded)}}, "ours", []job.FileID{lifecycleID}},
		"by server": {Options{Server: "other"}, "forgotten", []job.FileID{"20261225T1-b", "20261226T1-c"}},
		"all":       {Options{All: true}, "forgotten", []job.FileID{"20261225T1-b", lifecycleID, "20261226T1-c"}},

		"none, but a list":   {Options{}, "20261226  other   counts", nil},
		"a dry run":          {Options{All: true, DryRun: true}, "Nothing was changed", nil},
		"an ambiguous name":  {Options{Files: []string{"20261225"}}, "so give the id", nil},
		"one slip among two": {Options{Files: []string{"20261226", "2026127"}}, `name "2026127"`, nil},
		"an unknown server":  {Options{Server: "othre"}, `server "othre"`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			said, forgotten := run(t, newSite(t), c.options)
			testenv.Contains(t, said, c.says)
			testenv.Equal(t, "forgotten", forgotten, c.want)
		})
	}
}

func TestForgettingCanBeUndoneAndARepeatChangesNothing(t *testing.T) {
	t.Parallel()
	broker := newSite(t)
	run(t, broker, Options{Server: "other"})
	said, _ := run(t, broker, Options{Server: "other"})
	testenv.Contains(t, said, "Nothing was changed")
	_, forgotten := run(t, broker, Options{Files: []string{"20261226"}, Undo: true})
	testenv.Equal(t, "forgotten", forgotten, []job.FileID{"20261225T1-b"})
	testenv.Equal(t, "the lines and two notes", len(broker.ReadAll(kafka.Raw)), 5)
}
