package processors

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// outlook is what the readers of the queue topic are told beside users and jobs.
type outlook struct {
	progress  wire.Progress
	overspent policy.Overspent
	freed     []policy.Room
}

func (o outlook) isSame(other outlook) bool {
	return o.progress == other.progress && o.overspent.Equal(other.overspent) && slices.Equal(o.freed, other.freed)
}

// judge knows what the policy goes by beside the log: the site's sheets, and who is over budget.
type judge struct {
	roster  func() *policy.Roster
	meter   *meter
	sharing *policy.Sharing
}

func newJudge(priority policy.Priority, roster func() *policy.Roster, m *meter) *judge {
	return &judge{roster: roster, meter: m, sharing: policy.NewSharing(priority, roster(), policy.Overspent{})}
}

// outlookOf also has the source's next starts judged by it.
func (j *judge) outlookOf(state *core.Core, log *core.Log) outlook {
	now := outlook{progress: state.Progress(log), freed: log.Board().Freed(log.Current)}
	now.overspent, now.progress.Budgeted = j.meter.verdict(log)
	j.sharing = j.sharing.With(j.roster(), now.overspent)
	log.Board().SetSharing(j.sharing)
	return now
}
