package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/qstream-hpc/qstream/internal/job"
)

// entry is a name in a folder, and what was found under it.
type entry struct {
	File
	// relative is the path from the folder that is listed.
	relative string
	info     fs.FileInfo
	// version shows the repair of a damaged file, which may change nothing in info.
	version Version
	// err is why the file is no log, or cannot be read.
	err error
	// explicit means that the user named this very file.
	explicit bool
	// foundIn remembers in which logs the first line has been looked for.
	foundIn map[job.FileID]bool
}

// isTrusted reports whether the file is taken for a log whatever it holds.
func (e *entry) isTrusted() bool { return e.explicit || hasServersName(e.Name()) }

// isUnchanged reports whether reading the file again would find the same. That is never so after
// a failure that is not the content's fault, since chmod or a file server's return changes no time.
func (e *entry) isUnchanged(info fs.FileInfo) bool {
	followsFromContent := e.err == nil || IsDamaged(e.err) || NeedsConverting(e.err) || errors.Is(e.err, errNoRecord)
	if !followsFromContent || e.info == nil {
		return false
	}
	if e.IsArchive() || e.err != nil {
		return e.Version() == e.version
	}
	return os.SameFile(info, e.info) && info.Size() == e.info.Size() && info.ModTime().Equal(e.info.ModTime())
}

// isListedAs reports whether a listing would give an entry that was read again the place that it had.
func (e *entry) isListedAs(other *entry) bool {
	sameLog := e.ID == other.ID && e.Unfinished == other.Unfinished && e.Archive == other.Archive
	mayHaveOtherParts := e.err == nil && e.mayHoldDays()
	return sameLog && !mayHaveOtherParts && fmt.Sprint(e.err) == fmt.Sprint(other.err)
}
