package producers

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// A log is known by its first line, and read on from an offset. After an edit that offset means another place,
// and lines would be cut or passed over. So a copy must still have the last line that was sent, where it was.
// One that does not is sent whole, as a further edition of its log. The processor takes its old runs for repeats.

// seal describes the last line that was sent of a log. Positions of version 1 have none.
type seal struct {
	Offset int64  `json:"offset"`
	CRC    uint32 `json:"crc"`
}

func sealOf(line *wire.Line) seal { return seal{line.Offset, crc32.ChecksumIEEE(line.Text)} }

// likeness is how a copy compares with what was sent.
type likeness int

const (
	same likeness = iota
	different
	// shorter ends before the last line that was sent. It may be a copy that is still being made.
	shorter
)

var errStop = errors.New("enough has been read")

func compare(ctx context.Context, h *logfile.Handle, sent logPosition) (likeness, error) {
	if sent.Last == (seal{}) {
		return same, nil
	}
	result := shorter
	_, err := h.Lines(ctx, sent.Last.Offset, func(line *wire.Line) error {
		result = different
		isUndelivered := bytes.IndexByte(line.Text, 0) >= 0 && h.MayHavePassingNULs()
		if sealOf(line) == sent.Last || isUndelivered {
			result = same
		}
		return errStop
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return result, err
}

func compareFile(ctx context.Context, file *logfile.File, sent logPosition) (likeness, error) {
	h, err := file.Open()
	if err != nil {
		return different, err
	}
	defer h.Close()
	return compare(ctx, h, sent)
}

// sortedCopy is a file as it was when its edition was found.
type sortedCopy struct {
	version logfile.Version
	edition job.FileID
}

type copyOfLog struct {
	path string
	id   job.FileID
}

// noEdition is that of a copy which is shorter than what was sent. Should it grow, it must be compared again.
const noEdition job.FileID = ""

// byEdition divides a log's copies by the edition that each is a copy of, oldest first.
func (s *sender) byEdition(ctx context.Context, log logfile.Log) ([]logfile.Log, error) {
	copies := map[job.FileID][]*logfile.File{}
	for _, file := range log.Copies {
		id, err := s.editionOf(ctx, file)
		if isFatal(err) || isStale(err) {
			return nil, err
		}
		if err != nil { // sending it meets the error again, and reports it
			id = s.positions.latestEdition(file.ID)
		}
		if id == noEdition {
			continue
		}
		if id != file.ID {
			file = new(*file)
			file.ID = id
		}
		copies[id] = append(copies[id], file)
	}
	var editions []logfile.Log
	for _, id := range slices.Sorted(maps.Keys(copies)) {
		editions = append(editions, logfile.Log{ID: id, Copies: copies[id]})
	}
	return editions, nil
}

func (s *sender) editionOf(ctx context.Context, file *logfile.File) (job.FileID, error) {
	if id := s.positions.logOfArchive(file.ArchiveKey()); file.IsArchive() && id != "" {
		return id, nil
	}
	key := copyOfLog{file.Path, file.ID}
	version := file.Version()
	if known, found := s.sorted[key]; found && known.version == version {
		return known.edition, nil
	}
	id, err := s.findEdition(ctx, file)
	if err == nil {
		s.sorted[key] = sortedCopy{version, id}
	}
	return id, err
}

func (s *sender) findEdition(ctx context.Context, file *logfile.File) (job.FileID, error) {
	known := s.positions.editions(file.ID)
	var shorterThan job.FileID
	for _, sent := range slices.Backward(known) {
		result, err := compareFile(ctx, file, sent)
		if err != nil || result == same {
			return sent.File, err
		}
		if result == shorter {
			shorterThan = max(shorterThan, sent.File)
		}
	}
	next := file.ID.Edition(len(known))
	switch {
	case shorterThan == "":
		return next, nil
	case file.IsArchive(): // it cannot grow, and is read to see whether it is damaged
		return shorterThan, nil
	case !s.mayBeAppendedTo(file, s.positions.of(shorterThan)):
		return noEdition, nil
	}
	return next, awaitStillness(ctx, file)
}

// mayBeAppendedTo recognises the server's own file. What was sent under another name may be a concatenation.
func (s *sender) mayBeAppendedTo(file *logfile.File, sent logPosition) bool {
	hasServersName := file.Name() == logfile.Day(file.Name()) && !file.IsPart()
	return s.keepsOpen && hasServersName && file.Name() == sent.Name
}

// awaitStillness tells a file that was cut from a copy that is being made. One that grows must be compared again.
func awaitStillness(ctx context.Context, file *logfile.File) error {
	if err := retry.Sleep(ctx, settleTime); err != nil {
		return err
	}
	h, err := file.Open()
	if err != nil {
		return err
	}
	defer h.Close()
	if h.Size != file.Size {
		return logfile.ErrReplaced
	}
	return nil
}
