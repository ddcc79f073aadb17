// Package progressbar draws a bar on standard error during long work, if that is a terminal.
package progressbar

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const (
	// Work that is over sooner shows no bar at all.
	redrawInterval = 250 * time.Millisecond
	widestBar      = 30
	eraseLine      = "\r\x1b[K"
)

// Bar shows how much of some work is done, and the time left. It is safe for concurrent use.
type Bar struct {
	label string
	total int64
	done  atomic.Int64
	stop  func()
}

// New starts a bar. A total of zero is unknown, and shows only the time spent.
func New(label string, total int64) *Bar {
	bar := &Bar{label: label, total: total, stop: func() {}}
	if fd := int(os.Stderr.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		bar.start(os.Stderr, func() int {
			columns, _, _ := term.GetSize(fd) // zero on failure, which line takes for 80
			return columns
		})
	}
	return bar
}

// Set says how much is done. It is cheap enough to call for each record.
func (b *Bar) Set(done int64) { b.done.Store(done) }

// Close erases the bar. It may be called more than once.
func (b *Bar) Close() { b.stop() }

func (b *Bar) start(terminal io.Writer, columns func() int) {
	closed := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { b.draw(terminal, columns, closed) })
	b.stop = sync.OnceFunc(func() {
		close(closed)
		drawing.Wait()
	})
}

// draw ignores failures to write: the work matters more than its bar.
func (b *Bar) draw(terminal io.Writer, columns func() int, closed <-chan struct{}) {
	began := time.Now()
	redraw := time.NewTicker(redrawInterval)
	defer redraw.Stop()
	drawn := false
	for {
		select {
		case <-closed:
			if drawn {
				fmt.Fprint(terminal, eraseLine)
			}
			return
		case <-redraw.C:
			text := line(b.label, b.done.Load(), b.total, time.Since(began), columns())
			// The cursor goes back to the margin, so that a line of log overwrites the bar.
			fmt.Fprint(terminal, eraseLine+text+"\r")
			drawn = true
		}
	}
}

// line is narrower than the terminal, since a line that wraps cannot be erased.
func line(label string, done, total int64, spent time.Duration, columns int) string {
	if columns <= 0 {
		columns = 80
	}
	text := fmt.Sprintf("%s  %s", label, spent.Round(time.Second))
	if total > 0 {
		fraction := min(max(float64(done)/float64(total), 0), 1)
		room := columns - len(label) - len(" [] 100%  00h00m00s left ")
		width := min(max(room, 0), widestBar)
		filled := strings.Repeat("=", int(fraction*float64(width)))
		text = fmt.Sprintf("%s [%-*s] %s", label, width, filled, figures(fraction, spent))
	}
	return fmt.Sprintf("%.*s", columns-1, text)
}

// figures are the percentage that is done and, while there is a pace to go by, the time left.
func figures(fraction float64, spent time.Duration) string {
	percent := fmt.Sprintf("%3d%%", int(fraction*100))
	if fraction == 0 || fraction == 1 {
		return percent
	}
	left := time.Duration(float64(spent) * (1 - fraction) / fraction)
	return fmt.Sprintf("%s  %s left", percent, left.Round(time.Second))
}
