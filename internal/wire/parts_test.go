package wire_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestEachPartOfASnapshotFitsItsRoom(t *testing.T) {
	const room = 2000
	source := job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	var jobs []job.Live
	for id := range 100 {
		jobs = append(jobs, job.Live{ID: fmt.Sprint(id), User: strings.Repeat("\x01", id)})
	}
	giant := job.Live{ID: "giant", User: strings.Repeat("x", room)}
	all := slices.Insert(slices.Clone(jobs), 50, giant)

	parts, tooLarge := wire.SnapshotParts(source, wire.SnapshotPart{}, all, room)
	var sent []job.Live
	for i, part := range parts {
		encoded, err := wire.Encode(wire.Notice{Source: source, Snapshot: &part})
		testenv.Must(t, err)
		testenv.Equal(t, "it fits", len(encoded) <= room, true)
		testenv.Equal(t, "its place", []int{part.Part, part.Parts}, []int{i, len(parts)})
		sent = append(sent, part.Jobs...)
	}
	testenv.Equal(t, "the jobs", sent, jobs)
	testenv.Equal(t, "left out", tooLarge, []job.Live{giant})
}
