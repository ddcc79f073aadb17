package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// foreignFormats are those that are recognised and not read, by their first bytes.
var foreignFormats = map[string]string{
	"PK\x03\x04":         "zip",
	"7z\xbc\xaf\x27\x1c": "7z",
	"\x04\x22\x4d\x18":   "lz4",
	"\x1f\x9d":           "compress",
	"LZIP":               "lzip",
}

// unmarkedUTF16 has a stamp's month and slash, as they begin a log in UTF-16 that has no byte order mark.
var unmarkedUTF16 = map[string]*regexp.Regexp{
	"UTF-16LE": regexp.MustCompile(`^\d\x00\d\x00/\x00`),
	"UTF-16BE": regexp.MustCompile(`^\x00\d\x00\d\x00/`),
}

const tarMagicOffset = 257

func refuseFormat(start []byte) error {
	for magic, name := range foreignFormats {
		if bytes.HasPrefix(start, []byte(magic)) {
			const remedy = "only gzip, bzip2, xz and zstd are read; unpack it, and move it away"
			return formatError(fmt.Sprintf("it is compressed with %s, and %s", name, remedy))
		}
	}
	for name, beginning := range unmarkedUTF16 {
		if beginning.Match(start) {
			remedy := "convert it with iconv -f " + name + " -t UTF-8"
			return formatError("it is in UTF-16 with no byte order mark; " + remedy)
		}
	}
	return nil
}

// refuseTar looks for POSIX's magic and for GNU's. Both have a NUL, which no user's text has.
func refuseTar(head []byte) error {
	magic := head[min(len(head), tarMagicOffset):]
	if bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00")) {
		return formatError("it is a tar archive, which is not read; unpack it with tar -xf, and move it away")
	}
	return nil
}

// refuseCRs recognises a log whose lines end in CR alone, and so seem to be one. An editor may have added a newline.
// A first line that others follow is let pass, or a user could make a day unreadable with a CR in an account's name.
func refuseCRs(first *wire.Line, rest *bufio.Reader) error {
	_, afterCR, _ := bytes.Cut(first.Text, []byte("\r"))
	if _, isRecord := accounting.Stamp(string(afterCR)); !isRecord {
		return nil
	}
	first.Text = bytes.Clone(first.Text) // it lies in the buffer, which Peek may fill again
	if _, err := rest.Peek(1); !errors.Is(err, io.EOF) {
		return err
	}
	return formatError(`its lines end in CR alone; convert it with tr '\r' '\n'`)
}
