package logfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// format is a way in which a file's text is packed. It is told by its first bytes, because a name may say anything.
type format struct {
	magic string
	open  func(io.Reader) (io.Reader, error)
}

// UTF-16 is among the formats since, as in an archive, offsets count the text and not the file's bytes.
var formats = []format{
	{"\x1f\x8b", func(in io.Reader) (io.Reader, error) { return gzip.NewReader(in) }},
	{"BZh", func(in io.Reader) (io.Reader, error) { return bzip2.NewReader(in), nil }},
	{"\xfd7zXZ", openXZ},
	{"\x28\xb5\x2f\xfd", openZstd},
	{"\x50\x2a\x4d\x18", openZstd}, // pzstd begins with a frame that holds no text
	{"\xff\xfe", openUTF16},
	{"\xfe\xff", openUTF16},
}

const (
	longestMagic = 6
	// A log may be in UTF-16 and then compressed, or compressed twice. An archive can be made to hold itself.
	maxLayers = 3
	// fingerprintBytes are taken from each end of an archive. They are part of the stored positions.
	fingerprintBytes = 256
)

// openZstd starts no goroutine, so its reader needs no closing.
func openZstd(in io.Reader) (io.Reader, error) {
	return zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
}

func openUTF16(in io.Reader) (io.Reader, error) {
	return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(in), nil
}

// formatOf returns nil for plain text.
func formatOf(start []byte) *format {
	for i := range formats {
		if bytes.HasPrefix(start, []byte(formats[i].magic)) {
			return &formats[i]
		}
	}
	return nil
}

// unpack returns the text of in, whether or not it is packed. A failure of in must last, as that of buffered does.
func unpack(ctx context.Context, in *bufio.Reader) (*bufio.Reader, error) {
	for range maxLayers {
		start, _ := in.Peek(longestMagic) // a failure comes again with the first read
		packing := formatOf(start)
		if packing == nil {
			return in, refuseFormat(start)
		}
		source := &stickyReader{in: in}
		text, err := packing.open(bufio.NewReaderSize(source, in.Size()))
		if err != nil {
			return nil, source.blame(err)
		}
		in = buffered(ctx, archiveReader{text, source}, in.Size())
	}
	return in, nil
}

// buffered returns a reader that repeats its first error. Peek forgets an error once it has returned it,
// so after one that passes, an archive whose first bytes were not seen would be read as plain text.
func buffered(ctx context.Context, in io.Reader, size int) *bufio.Reader {
	return bufio.NewReaderSize(contextReader{ctx, &stickyReader{in: in}}, size)
}

// stickyReader remembers its first error, and reads no further.
type stickyReader struct {
	in  io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.in.Read(p)
	}
	return n, r.err
}

// blame says whose fault it is that a decompressor of r has failed. A disk's error may pass, and damage does not.
func (r *stickyReader) blame(err error) error {
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		return r.err
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return damageError{err}
}

// archiveReader is a decompressor whose errors tell damage from a failure of its source.
type archiveReader struct {
	text   io.Reader
	source *stickyReader
}

func (r archiveReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, r.source.blame(err)
}

// fingerprint recognises an archive without unpacking it, by its size and the checksum in which it ends.
// A file that is not an archive has none.
func fingerprint(file io.ReaderAt, size int64) (string, error) {
	ends := make([]byte, 2*min(size, fingerprintBytes))
	head, foot := ends[:len(ends)/2], ends[len(ends)/2:]
	if _, err := file.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if formatOf(head) == nil {
		return "", nil
	}
	if _, err := file.ReadAt(foot, size-int64(len(foot))); err != nil {
		return "", err
	}
	sum := sha256.Sum256(ends)
	return fmt.Sprintf("%d-%x", size, sum[:8]), nil
}

// isCut tells an archive that ends too soon or runs on, whose text is right as far as it goes, from a corrupt one.
func isCut(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) ||
		errors.Is(err, zstd.ErrMagicMismatch) ||
		errors.Is(err, bzip2.StructuralError("bad magic value in continuation file"))
}
