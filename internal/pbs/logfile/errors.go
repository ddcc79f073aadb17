package logfile

import (
	"errors"
	"fmt"
	"io/fs"
)

// ErrReplaced means that a file no longer begins as it did when it was listed.
var ErrReplaced = errors.New("the file was replaced while it was being read")

var (
	errEmpty    = errors.New("it is empty")
	errNoRecord = errors.New("it does not begin with an accounting record")
	errExcerpt  = errors.New("it is an excerpt")
	errFolder   = errors.New("it is a folder, and only those named for a year, a month or a day are entered")
)

// damageError is a decompressor's complaint about an archive's bytes.
type damageError struct{ error }

func (e damageError) Unwrap() error { return e.error }

// IsDamaged reports whether an archive has failed by its own fault, and so will fail again until it is replaced.
func IsDamaged(err error) bool { return errors.As(err, new(damageError)) }

// subfolderError is why a folder that should hold logs cannot be listed.
type subfolderError struct{ error }

func (e subfolderError) Unwrap() error { return e.error }

// formatError says in what form a file is that may well hold logs, and how to make it readable.
type formatError string

func (e formatError) Error() string { return string(e) }

// NeedsConverting reports whether a file is in a form that is not read, so that waiting will not help.
func NeedsConverting(err error) bool { return errors.As(err, new(formatError)) }

// explain names the file, and adds the remedy where there is one.
func explain(path string, err error) error {
	system, isSystems := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		const remedy = "PBS lets only root read its logs, so run as root or with CAP_DAC_READ_SEARCH"
		return fmt.Errorf("%s: %w; %s", path, fs.ErrPermission, remedy)
	case isSystems:
		return fmt.Errorf("%s: %w", path, system.Err)
	case IsDamaged(err):
		return fmt.Errorf("%s: the archive is damaged or half-written (%w); replace it with a whole copy", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
