// Package logfile finds accounting logs, tells which files are one and the same,
// puts them in order and cuts them into lines. It does not interpret the lines.
package logfile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	dayLayout   = "20060102"
	stampLayout = "20060102T150405"
	// Most first lines fit, and a folder of thousands of files is identified at each start.
	headBytes = 4 << 10
)

// ErrReplaced means that a file no longer begins as it did when it was listed.
var ErrReplaced = errors.New("the file was replaced while it was being read")

var errNoRecord = errors.New("it does not begin with an accounting record")

// File is one copy of a log, as it was when last looked at.
type File struct {
	Path string
	// ID is empty for an empty file.
	ID job.FileID
	// Unfinished means that the first line has no newline yet, so ID may still change.
	Unfinished bool
	// Archive is the fingerprint of a compressed file, and empty for a plain one.
	Archive  string
	Size     int64
	Modified time.Time

	startsWithNUL bool
}

// Name is the file's base name.
func (f *File) Name() string { return filepath.Base(f.Path) }

// Day is the YYYYMMDD with which a file's name or id begins, or "".
func Day(name string) string {
	if len(name) < len(dayLayout) {
		return ""
	}
	day := name[:len(dayLayout)]
	if _, err := time.Parse(dayLayout, day); err != nil {
		return ""
	}
	return day
}

// hasServersName reports whether a file is named as the server names it, compressed or not.
func hasServersName(name string) bool {
	day := Day(name)
	return day != "" && (name == day || name == day+".gz" || name == day+".bz2")
}

// idOf is part of the stored format: a change would send every file again.
func idOf(name string, firstLine []byte) job.FileID {
	text := accounting.Clean(string(firstLine))
	stamp := "00000000T000000"
	if at, ok := accounting.Stamp(text); ok {
		stamp = at.Format(stampLayout)
	} else if day := Day(name); day != "" {
		stamp = day + "T000000"
	}
	sum := sha256.Sum256([]byte(text))
	return job.FileID(fmt.Sprintf("%s-%x", stamp, sum[:8]))
}

// readFirst fills in what the first line says of the file, and returns that line, or nil if there is none.
func (f *File) readFirst(lines *lineReader) (*wire.Line, error) {
	first, err := lines.read()
	if errors.Is(err, io.EOF) {
		first, err = lines.tail, nil
		f.Unfinished = true
	}
	if first != nil {
		f.ID = idOf(f.Name(), first.Text)
		f.startsWithNUL = bytes.IndexByte(first.Text, 0) >= 0
	}
	return first, err
}

// identify reads a file's beginning. Unless it is trusted to be a log, it must look like one.
// Archives that recall knows are not unpacked, which for bzip2 takes a tenth of a second each.
func identify(path string, trusted bool, recall func(archive string) job.FileID) (File, error) {
	f := File{Path: path}
	h, err := f.Open()
	if err != nil {
		return f, err
	}
	defer h.Close()
	f.Size, f.Modified = h.Size, h.Modified
	if f.Archive, err = fingerprint(h.file, h.Size); err != nil {
		return f, explain(path, err)
	}
	if f.Archive != "" && recall != nil {
		if f.ID = recall(f.Archive); f.ID != "" {
			return f, nil
		}
	}
	text, err := unpack(h.bytesFrom(0, headBytes))
	if err == nil && !trusted && !looksLikeLog(f.Name(), text) {
		return f, errNoRecord
	}
	if err == nil {
		_, err = f.readFirst(&lineReader{in: text})
	}
	return f, explain(path, err)
}

// looksLikeLog lets a file named for a day begin with a damaged line, but not be notes or checksums.
func looksLikeLog(name string, text *bufio.Reader) bool {
	head, err := text.Peek(headBytes)
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return true // too early to tell; reading the first line will say what is wrong
	}
	for line := range strings.Lines(string(head)) {
		if _, ok := accounting.Stamp(line); ok || Day(name) == "" {
			return ok
		}
	}
	return head[0] == 0 // a crash can leave more NULs than were looked at
}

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

func (h *Handle) stat() error {
	info, err := h.file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return ErrReplaced
	}
	h.Size, h.Modified = info.Size(), info.ModTime()
	return nil
}

func (h *Handle) bytesFrom(offset int64, buffer int) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(h.file, offset, h.Size-offset), buffer)
}

// Lines calls visit for each whole line from offset to the file's present end, and returns
// what follows the last newline. An error of visit is returned as it is.
func (h *Handle) Lines(offset int64, visit func(*wire.Line) error) (tail *wire.Line, err error) {
	text, err := h.textFrom(offset)
	if text == nil {
		return nil, explain(h.listed.Path, err)
	}
	lines := &lineReader{in: text, next: job.Position{File: h.listed.ID, Name: h.listed.Name(), Offset: offset}}
	return lines.each(h.listed.Path, visit)
}

// textFrom returns nil when there is nothing to read.
func (h *Handle) textFrom(offset int64) (*bufio.Reader, error) {
	if err := h.stat(); err != nil || h.listed.Archive == "" && h.Size <= offset {
		return nil, err
	}
	if err := h.verify(); err != nil {
		return nil, err
	}
	if h.listed.Archive == "" {
		return h.bytesFrom(offset, int(min(h.Size-offset+headBytes, bufferBytes))), nil
	}
	// A corrupt archive yields wrong text before its checksum fails, and the raw topic
	// forgets nothing. So an archive is unpacked once to test it, and again to read it.
	text, err := unpack(h.bytesFrom(0, bufferBytes))
	if err != nil {
		return nil, err
	}
	length, err := io.Copy(io.Discard, text)
	if length <= offset || err != nil && !isCut(err) {
		return nil, err
	}
	if text, err = unpack(h.bytesFrom(0, bufferBytes)); err == nil {
		_, err = io.CopyN(io.Discard, text, offset)
	}
	if err != nil {
		return nil, err
	}
	return text, nil
}

// verify catches a file that was emptied and written again, whose offsets are another log's.
func (h *Handle) verify() (err error) {
	now := File{Path: h.listed.Path}
	if h.listed.Archive != "" {
		now.ID = h.listed.ID
		now.Archive, err = fingerprint(h.file, h.Size)
	} else {
		_, err = now.readFirst(&lineReader{in: h.bytesFrom(0, headBytes)})
	}
	if err == nil && (now.ID != h.listed.ID || now.Archive != h.listed.Archive) {
		return ErrReplaced
	}
	return err
}

// explain names the file, and adds the remedy where there is one.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	var system *fs.PathError
	switch isSystems := errors.As(err, &system); {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %w; PBS lets only root read its logs, so run as root or with CAP_DAC_READ_SEARCH", path, fs.ErrPermission)
	case isSystems:
		return fmt.Errorf("%s: %w", path, system.Err)
	case isCut(err), isCorrupt(err):
		return fmt.Errorf("%s: the archive is damaged or half-written (%w); replace it with a whole copy", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// MayHavePassingNULs reports whether NULs in the file could be data that an NFS client has yet to deliver.
func (h *Handle) MayHavePassingNULs() bool { return isBeingWritten(h.listed.Archive, h.Modified) }

func isBeingWritten(archive string, modified time.Time) bool {
	return archive == "" && time.Since(modified) < 2*time.Minute
}
