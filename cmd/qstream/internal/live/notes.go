package live

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// notes has what each source's latest snapshot says that its scheduler has said of waiting jobs.
type notes struct {
	mu    sync.Mutex
	whole map[job.Source]*snapshotNotes
	// arriving has the snapshots of which some parts have come. Only the follower uses it.
	arriving map[job.Source]*snapshotNotes
}

type snapshotNotes struct {
	taken time.Time
	// byJob points to one copy of each note, since a long queue has few that differ.
	byJob    map[string]*job.Note
	distinct map[job.Note]*job.Note
}

// notice is the little of a wire.Notice that is needed, and takes half the time to read.
type notice struct {
	job.Source
	Snapshot *struct {
		Time        time.Time
		Part, Parts int
		Jobs        []struct {
			ID   string
			Note *job.Note
		}
	}
}

func (n *notes) add(record *kgo.Record) {
	message, err := wire.Decode[notice](record.Value)
	part := message.Snapshot
	if err != nil || part == nil {
		return
	}
	if n.arriving == nil {
		n.arriving = map[job.Source]*snapshotNotes{}
	}
	snapshot := n.arriving[message.Source]
	if snapshot == nil || !snapshot.taken.Equal(part.Time) {
		snapshot = &snapshotNotes{taken: part.Time, byJob: map[string]*job.Note{}, distinct: map[job.Note]*job.Note{}}
		n.arriving[message.Source] = snapshot
	}
	for _, listed := range part.Jobs {
		if listed.Note == nil {
			continue
		}
		if snapshot.distinct[*listed.Note] == nil {
			snapshot.distinct[*listed.Note] = listed.Note
		}
		snapshot.byJob[listed.ID] = snapshot.distinct[*listed.Note]
	}
	if part.Part < part.Parts-1 {
		return
	}
	delete(n.arriving, message.Source)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.whole == nil {
		n.whole = map[job.Source]*snapshotNotes{}
	}
	n.whole[message.Source] = snapshot
}

// Note returns what the scheduler had said of a job when the latest snapshot was taken, or nil.
func (c *Clusters) Note(source job.Source, jobID string) (note *job.Note, taken time.Time) {
	c.notes.mu.Lock()
	defer c.notes.mu.Unlock()
	snapshot := c.notes.whole[source]
	if snapshot == nil {
		return nil, time.Time{}
	}
	return snapshot.byJob[jobID], snapshot.taken
}
