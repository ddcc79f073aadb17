package logfile

import (
	"bytes"
	"errors"
	"io"

	"github.com/ulikunitz/xz"
)

// xzFooterMagic ends each stream. Only NULs may follow it.
const xzFooterMagic = "YZ"

func openXZ(in io.Reader) (io.Reader, error) {
	source := &footerWatcher{in: in}
	text, err := xz.NewReader(source)
	return xzReader{text, source}, err
}

// xzReader insists on the footer, since the library takes a file that is cut between two blocks for a whole one.
type xzReader struct {
	text   io.Reader
	source *footerWatcher
}

func (r xzReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if errors.Is(err, io.EOF) && string(r.source.last[:]) != xzFooterMagic {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

// footerWatcher keeps the last bytes that were read, apart from padding.
type footerWatcher struct {
	in   io.Reader
	last [len(xzFooterMagic)]byte
}

func (w *footerWatcher) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	for _, b := range data[max(0, len(data)-len(w.last)):] {
		w.last[0], w.last[1] = w.last[1], b
	}
	return n, err
}
