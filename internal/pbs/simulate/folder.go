package simulate

import (
	"errors"
	"os"
	"path/filepath"
)

const bufferBytes = 1 << 20

// Folder writes records into daily files, as a server does. Only Path is required.
type Folder struct {
	Path string

	name    string
	pending []byte
}

// Add appends a record, which may wait in memory until Flush.
func (f *Folder) Add(record Record) error {
	name := record.File()
	if name != f.name || len(f.pending) > bufferBytes {
		if err := f.Flush(); err != nil {
			return err
		}
		f.name = name
	}
	f.pending = append(f.pending, record.Line...)
	return nil
}

// Flush writes what waits.
func (f *Folder) Flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	if err := os.MkdirAll(f.Path, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(f.Path, f.name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(f.pending)
	f.pending = f.pending[:0]
	return errors.Join(err, file.Close())
}
