package gate

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	// timeout leaves a tenth of the promised second for the program to start and end.
	timeout = 850 * time.Millisecond
	// hardLimit holds even if a file system hangs.
	hardLimit = 900 * time.Millisecond
	// A node reports jobs that end together about 50 ms apart, and one that is reported while a cycle starts
	// jobs changes whose turn it is. So a cycle goes on only when none has been reported for a little longer.
	quietTime = 60 * time.Millisecond
	// startupTime passes between the end that causes a cycle and the start of the wait.
	startupTime = 20 * time.Millisecond
	// On a busy cluster there is always another end, so those are waited for only this long.
	chaseLimit   = 250 * time.Millisecond
	pollInterval = time.Millisecond
	// Of a longer backlog only this much is waited for.
	unreadLimit = 1 << 20
	// A passage remembers the outcomes of this many cycles. A cycle that timed out is often followed by one that
	// the sink or doctor asked for and that has nothing to wait for, so a few would not show a lasting fault.
	recentCycles = 10
)

// shiftsRungs finds the records that change what a user runs. The sink's own alters are not among them.
var shiftsRungs = regexp.MustCompile(`(?m)^[0-9/]{10} [0-9:]{8};(?:[ERDzrCT];|S;[0-9]+\[[0-9])`)

// Pass returns when a scheduler's cycle may go on, and notes how that went. Logs is the accounting folder.
func (d Dir) Pass(scheduler, logs string) {
	passed := make(chan struct{})
	go func() {
		defer close(passed)
		if d.Check() != nil {
			return // the monitor makes the same check, and reports it
		}
		began := time.Now()
		outcome := d.wait(logs, began)
		d.note(scheduler, outcome, time.Since(began))
	}()
	select {
	case <-passed:
	case <-time.After(hardLimit):
	}
}

func (d Dir) note(scheduler string, outcome Outcome, waited time.Duration) {
	recent := append([]Outcome{outcome}, d.Passage(scheduler).Recent...)
	passage := Passage{Time: time.Now(), Waited: waited, Recent: recent[:min(len(recent), recentCycles)]}
	_ = write(d, passageFile(scheduler), passage) // the monitor reports a passage that is missing
}

// wait lasts until the sink has acted on the log as it is now, and on the ends that follow closely.
func (d Dir) wait(logs string, began time.Time) Outcome {
	acknowledged := d.Acknowledgement()
	if !acknowledged.IsValid(time.Now()) {
		return Open
	}
	_, needed, err := readAfter(logs, place{acknowledged.Log, acknowledged.Offset})
	if err != nil {
		return Open
	}
	read := needed
	lastShift := time.Now().Add(-startupTime)
	for acknowledged.IsValid(time.Now()) {
		isChasing := time.Since(began) < chaseLimit
		if isChasing {
			var lines []byte
			lines, read, err = readAfter(logs, read)
			if err != nil {
				return Open
			}
			if shiftsRungs.Match(lines) {
				needed = read
				lastShift = time.Now()
			}
		}
		expectsMore := isChasing && time.Since(lastShift) < quietTime
		if needed.isCoveredBy(acknowledged) && !expectsMore {
			return Current
		}
		if time.Since(began) > timeout {
			return TimedOut
		}
		time.Sleep(pollInterval)
		acknowledged = d.Acknowledgement()
	}
	return Open
}

// place is between two lines of the log. Files are named for their day, and so sort by it.
type place struct {
	log    string
	offset int64
}

func (p place) isCoveredBy(a Acknowledgement) bool {
	return a.Log > p.log || a.Log == p.log && a.Offset >= p.offset
}

// readAfter returns the whole lines after a place, in its file and in today's, and where they end.
func readAfter(logs string, from place) (lines []byte, end place, err error) {
	end = from
	starts := []place{from}
	if today := time.Now().Format("20060102"); today > from.log {
		starts = append(starts, place{log: today})
	}
	for _, start := range starts {
		more, err := readLines(logs, start)
		if err != nil {
			return nil, place{}, err
		}
		if len(more) > 0 {
			lines = append(lines, more...)
			end = place{start.log, start.offset + int64(len(more))}
		}
	}
	return lines, end, nil
}

func readLines(logs string, from place) ([]byte, error) {
	if from.log == "" {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(logs, filepath.Base(from.log)))
	if errors.Is(err, fs.ErrNotExist) && isDir(logs) {
		return nil, nil // nothing has happened today, or the last log has been archived
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, from.offset, unreadLimit))
	return text[:bytes.LastIndexByte(text, '\n')+1], err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
