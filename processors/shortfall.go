package processors

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

// noting returns a receiver that also counts the rejects in short, and notes the days that have records.
func noting(short *shortfall.Shortfall, out wire.Receiver) wire.Receiver {
	passOn := out.Reject
	out.Reject = func(reject schemas.Reject) {
		short.Rejected++
		if passOn != nil {
			passOn(reject)
		}
	}
	out.Stamp = func(source job.Source, stamp time.Time, zone *time.Location) {
		short.Logged.Add(source, shortfall.DayOf(stamp), zone)
	}
	return out
}

// notePassedOver takes an empty file for its day's log: that is how a site says that the server was idle or down.
func notePassedOver(short *shortfall.Shortfall, files Files, passed logfile.PassedOver) {
	for _, file := range passed.Skipped {
		short.Skipped = append(short.Skipped, shortfall.File{Path: file.Name, Why: file.Why})
	}
	for _, day := range passed.EmptyDays {
		short.Logged.Add(files.Source, shortfall.DayOf(day), files.Zone)
	}
}
