package logfile

import (
	"bytes"
	"context"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// dateBytes is the length of the date with which a record begins.
const dateBytes = len("01/02/2006")

// outline says where in a file each day begins.
type outline struct {
	// days are the records whose date is not that of the record before them, with the ids
	// that files would have which began there. The first is the file's own beginning.
	days []dayStart
	// end follows the last whole line.
	end int64
}

type dayStart struct {
	id     job.FileID
	offset int64
}

// outline reads the whole file, once. That of a damaged archive goes as far as the archive can be read.
func (f *File) outline(ctx context.Context) (*outline, error) {
	if f.knownOutline != nil {
		return f.knownOutline, nil
	}
	o := &outline{days: []dayStart{{id: f.ID}}}
	var date []byte
	_, err := f.lines(ctx, 0, func(line *wire.Line) error {
		o.end = line.End().Offset
		if date != nil && bytes.HasPrefix(line.Text, date) {
			return nil
		}
		text := accounting.Clean(string(line.Text))
		if _, isRecord := accounting.Stamp(text); !isRecord {
			return nil
		}
		isNewDay := text[:dateBytes] != string(date)
		if isNewDay && line.Offset > 0 {
			o.days = append(o.days, dayStart{idOf("", line.Text), line.Offset})
		}
		date = []byte(text[:dateBytes])
		return nil
	})
	if err != nil && !IsDamaged(err) { // whoever reads the file as a log meets the damage again
		return nil, err
	}
	f.knownOutline = o
	return o, nil
}
