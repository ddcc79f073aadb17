package logfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

// Formats are told by their first bytes, because a name may say anything.
var (
	gzipMagic  = []byte("\x1f\x8b")
	bzip2Magic = []byte("BZh")
	otherMagic = map[string]string{
		"\xfd7zXZ":         "xz",
		"\x28\xb5\x2f\xfd": "zstd",
		"PK\x03\x04":       "zip",
		"\x04\x22\x4d\x18": "lz4",
	}
)

const (
	longestMagic = 5
	// fingerprintBytes are taken from each end of an archive. They are part of the stored positions.
	fingerprintBytes = 256
)

// unpack returns the text of in, whether or not it is compressed.
func unpack(ctx context.Context, in *bufio.Reader) (*bufio.Reader, error) {
	start, _ := in.Peek(longestMagic) // a failure comes again with the first read
	switch {
	case bytes.HasPrefix(start, gzipMagic):
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		return bufio.NewReaderSize(contextReader{ctx, unzipped}, in.Size()), nil
	case bytes.HasPrefix(start, bzip2Magic):
		return bufio.NewReaderSize(contextReader{ctx, bzip2.NewReader(in)}, in.Size()), nil
	}
	for magic, format := range otherMagic {
		if bytes.HasPrefix(start, []byte(magic)) {
			return nil, fmt.Errorf("it is compressed with %s, and only gzip and bzip2 are read; unpack it", format)
		}
	}
	return in, nil
}

// fingerprint recognises an archive without unpacking it. Both formats end in a checksum of all their text.
// A file that is not an archive has none.
func fingerprint(file io.ReaderAt, size int64) (string, error) {
	ends := make([]byte, 2*min(size, fingerprintBytes))
	head, foot := ends[:len(ends)/2], ends[len(ends)/2:]
	if _, err := file.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if !bytes.HasPrefix(head, gzipMagic) && !bytes.HasPrefix(head, bzip2Magic) {
		return "", nil
	}
	_, err := file.ReadAt(foot, size-int64(len(foot)))
	sum := sha256.Sum256(ends)
	return fmt.Sprintf("%d-%x", size, sum[:8]), err
}

// isCut tells an archive that ends too soon or runs on, whose text is right as far as it goes, from a corrupt one.
func isCut(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) ||
		errors.Is(err, bzip2.StructuralError("bad magic value in continuation file"))
}

func isCorrupt(err error) bool {
	return errors.Is(err, gzip.ErrChecksum) ||
		errors.As(err, new(flate.CorruptInputError)) ||
		errors.As(err, new(bzip2.StructuralError))
}
