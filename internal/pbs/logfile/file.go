// Package logfile finds accounting logs, tells which files are one and the same,
// puts them in order and cuts them into lines. It does not interpret the lines.
//
// A log is known by its first line, and not by a name or an inode: logs are renamed, compressed, and
// copied to other hosts, and would then be counted twice. So a [Log] has copies, each a [File], and an
// offset means the same in all of them. A concatenation of several logs is a copy of each.
//
// [Read] goes through logs once. To follow them, list a [Folder] again and again, and read on in a [Handle].
package logfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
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
	// NULs in a file that has not been written to for this long are really there.
	recentWrite = 2 * time.Minute
)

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
	// knownOutline is nil until it is needed, and part unless the file is a stretch of the one at Path.
	knownOutline *outline
	part         *part
}

// Name is the file's base name.
func (f *File) Name() string { return filepath.Base(f.Path) }

// IsArchive reports whether the file is compressed.
func (f *File) IsArchive() bool { return f.Archive != "" }

// mayHavePassingNULs is [Handle.MayHavePassingNULs] for a file that was last written to at some time.
func (f *File) mayHavePassingNULs(modified time.Time) bool {
	return !f.IsArchive() && time.Since(modified) < recentWrite
}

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
	return day != "" && slices.Contains([]string{"", ".gz", ".bz2", ".xz", ".zst"}, name[len(day):])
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
		first = lines.tail
		f.Unfinished = true
	} else if err != nil {
		return nil, err
	}
	if first == nil {
		return nil, nil
	}
	if err := cmp.Or(refuseTar(first.Text), refuseCRs(first, lines.in)); err != nil {
		return nil, err
	}
	f.ID = idOf(f.Name(), first.Text)
	f.startsWithNUL = bytes.IndexByte(first.Text, 0) >= 0
	return first, nil
}

// identify reads a file's beginning. Unless it is trusted to be a log, it must look like one.
// Archives that recall knows are not unpacked, which for bzip2 takes a tenth of a second each.
func identify(ctx context.Context, path string, trusted bool, recall func(archive string) job.FileID) (File, error) {
	f := File{Path: path}
	h, err := f.Open()
	if err != nil {
		return f, err
	}
	defer h.Close()
	f.Size = h.Size
	f.Modified = h.Modified
	if f.Archive, err = fingerprint(h.file, h.Size); err != nil {
		return f, explain(path, err)
	}
	if f.IsArchive() && recall != nil {
		if f.ID = recall(f.Archive); f.ID != "" {
			return f, nil
		}
	}
	text, err := unpack(ctx, h.bytesFrom(ctx, 0, headBytes))
	if err != nil {
		return f, explain(path, err)
	}
	if !trusted && !looksLikeLog(f.Name(), text) {
		return f, errNoRecord
	}
	_, err = f.readFirst(&lineReader{in: text})
	return f, explain(path, err)
}

// looksLikeLog lets a file named for a day begin with a damaged line, but not be notes or checksums.
func looksLikeLog(name string, text *bufio.Reader) bool {
	head, err := text.Peek(headBytes)
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return true // too early to tell; reading the first line will say what is wrong
	}
	if refuseTar(head) != nil {
		return true // it may hold logs, and reading the first line will say so
	}
	for line := range strings.Lines(string(head)) {
		if _, isRecord := accounting.Stamp(line); isRecord {
			return true
		}
		if Day(name) == "" {
			return false
		}
	}
	return head[0] == 0 // a crash can leave more NULs than were looked at
}
