package logfile

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Handle is an open file. It stays on that file through a rename or a removal.
type Handle struct {
	// Size and Modified are from Open, or from the latest Lines.
	Size     int64
	Modified time.Time

	listed File
	file   *os.File
}

// Open opens the file that now has f's path.
func (f *File) Open() (*Handle, error) {
	// Without the flag, a FIFO that has taken the file's place would block for good.
	file, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, explain(f.Path, err)
	}
	h := &Handle{listed: *f, file: file}
	if err := h.stat(); err != nil {
		h.Close()
		return nil, explain(f.Path, err)
	}
	return h, nil
}

// Close cannot lose anything, since nothing was written.
func (h *Handle) Close() { _ = h.file.Close() }

// File is the file as it was listed.
func (h *Handle) File() *File { return &h.listed }

// MayHavePassingNULs reports whether NULs in the file could be data that an NFS client has yet to deliver.
func (h *Handle) MayHavePassingNULs() bool { return h.listed.mayHavePassingNULs(h.Modified) }

// Lines calls visit for each whole line from offset to the file's present end, and returns what follows
// the last newline. A line is valid only during the call. An error of visit is returned as it is.
func (h *Handle) Lines(ctx context.Context, offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	if h.listed.part != nil {
		return h.linesOfPart(ctx, offset, visit)
	}
	return h.linesFrom(ctx, 0, offset, visit)
}

// linesOfPart is Lines for a stretch of the file.
func (h *Handle) linesOfPart(
	ctx context.Context, offset int64, visit func(*wire.Line) error,
) (tail *wire.Line, err error) {
	part := h.listed.part
	length := part.end - part.start
	if offset > length || offset == length && !part.isLast {
		return nil, nil
	}
	errEnd := errors.New("the part ends here")
	tail, err = h.linesFrom(ctx, part.start, offset, func(line *wire.Line) error {
		if line.Offset >= length {
			return errEnd
		}
		return visit(line)
	})
	if errors.Is(err, errEnd) {
		return nil, nil
	}
	return tail, err
}

// linesFrom reads a log that begins at base.
func (h *Handle) linesFrom(
	ctx context.Context, base, offset int64, visit func(*wire.Line) error,
) (tail *wire.Line, err error) {
	text, err := h.textFrom(ctx, base, base+offset)
	if text == nil {
		return nil, explain(h.listed.Path, err)
	}
	start := job.Position{File: h.listed.ID, Name: h.listed.Name(), Offset: offset}
	lines := &lineReader{in: text, next: start}
	return lines.each(ctx, h.listed.Path, visit)
}

// textFrom returns nil when there is nothing to read.
func (h *Handle) textFrom(ctx context.Context, base, offset int64) (*bufio.Reader, error) {
	if err := h.stat(); err != nil {
		return nil, err
	}
	if h.listed.IsArchive() {
		return h.unpackFrom(ctx, offset)
	}
	if h.Size <= offset {
		return nil, nil
	}
	if err := h.checkFirstLine(ctx, base); err != nil {
		return nil, err
	}
	// A follower comes for a few lines at a time, and needs no large buffer for them.
	buffer := min(h.Size-offset+headBytes, bufferBytes)
	return h.bytesFrom(ctx, offset, int(buffer)), nil
}

// checkFirstLine catches a file that was emptied and written again, whose offsets are another log's.
func (h *Handle) checkFirstLine(ctx context.Context, base int64) error {
	now := File{Path: h.listed.Path}
	if _, err := now.readFirst(&lineReader{in: h.bytesFrom(ctx, base, headBytes)}); err != nil {
		return err
	}
	if now.ID != h.listed.ID.Original() {
		return ErrReplaced
	}
	return nil
}

// unpackFrom is textFrom for an archive.
//
// A corrupt archive yields wrong text before its checksum fails, and the raw topic forgets nothing.
// So an archive is unpacked once to test it, and again to read it. One that is merely cut short is
// read as far as it goes, and its reader then meets the error again.
func (h *Handle) unpackFrom(ctx context.Context, offset int64) (*bufio.Reader, error) {
	now, err := fingerprint(h.file, h.Size)
	if err != nil {
		return nil, err
	}
	if now != h.listed.Archive {
		return nil, ErrReplaced
	}

	trial, err := unpack(ctx, h.bytesFrom(ctx, 0, bufferBytes))
	if err != nil {
		return nil, err
	}
	length, err := io.Copy(io.Discard, trial)
	isUsable := err == nil || isCut(err)
	if !isUsable || length <= offset {
		return nil, err
	}

	text, err := unpack(ctx, h.bytesFrom(ctx, 0, bufferBytes))
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, text, offset); err != nil {
		return nil, err
	}
	return text, nil
}

func (h *Handle) stat() error {
	info, err := h.file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return ErrReplaced
	}
	h.Size = info.Size()
	h.Modified = info.ModTime()
	return nil
}

// bytesFrom ends at Size, so that a file which grows all the time still has an end.
func (h *Handle) bytesFrom(ctx context.Context, offset int64, buffer int) *bufio.Reader {
	return buffered(ctx, io.NewSectionReader(h.file, offset, h.Size-offset), buffer)
}
