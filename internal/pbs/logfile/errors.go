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
	errFolder   = errors.New("it is a folder, and only files directly in the one named are read")
)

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
	case isCut(err), isCorrupt(err):
		return fmt.Errorf("%s: the archive is damaged or half-written (%w); replace it with a whole copy", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
