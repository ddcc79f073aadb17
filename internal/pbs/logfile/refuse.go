package logfile

import (
	"bytes"
	"fmt"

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

const tarMagicOffset = 257

func refuseFormat(start []byte) error {
	for magic, name := range foreignFormats {
		if bytes.HasPrefix(start, []byte(magic)) {
			const remedy = "only gzip, bzip2, xz and zstd are read; unpack it"
			return formatError(fmt.Sprintf("it is compressed with %s, and %s", name, remedy))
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

// refuseCRs recognises a log whose lines end in CR alone, and so seem to be one. A first line with a
// newline is let pass, or a user could make a day unreadable with a CR in an account's name.
func refuseCRs(first *wire.Line) error {
	if first.Kind == wire.KindLine {
		return nil
	}
	_, rest, _ := bytes.Cut(first.Text, []byte("\r"))
	if _, isRecord := accounting.Stamp(string(rest)); isRecord {
		return formatError(`its lines end in CR alone; convert it with tr '\r' '\n'`)
	}
	return nil
}
