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
	label       string
	done, total atomic.Int64
	stop        func()
}

// New starts a bar. A total of zero is unknown, and shows only the time spent.
func New(label string, total int64) *Bar {
	bar := &Bar{label: label, stop: func() {}}
	bar.total.Store(total)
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

// SetTotal corrects the amount of work.
func (b *Bar) SetTotal(total int64) { b.total.Store(total) }

// Close erases the bar. It may be called more than once.
func (b *Bar) Close() { b.stop() }

func (b *Bar) start(terminal io.Writer, columns func() int) {
	closed := make(chan struct{})
	var drawing sync.WaitGroup
	b.stop = sync.OnceFunc(func() {
		close(closed)
		drawing.Wait()
	})
	began := time.Now()
	drawing.Go(func() {
		redraw := time.NewTicker(redrawInterval)
		defer redraw.Stop()
		for erase := ""; ; erase = eraseLine {
			select {
			case <-closed:
				_, _ = io.WriteString(terminal, erase)
				return
			case <-redraw.C:
				// The cursor goes back to the margin, so that a line of log overwrites the bar.
				_, _ = io.WriteString(terminal, eraseLine+line(b.label, b.done.Load(), b.total.Load(), time.Since(began), columns())+"\r")
			}
		}
	})
}

// line is narrower than the terminal, since a line that wraps cannot be erased.
func line(label string, done, total int64, spent time.Duration, columns int) string {
	if columns <= 0 {
		columns = 80
	}
	text := fmt.Sprintf("%s  %s", label, spent.Round(time.Second))
	if total > 0 {
		share := min(max(float64(done)/float64(total), 0), 1)
		figures := fmt.Sprintf("%3d%%", int(share*100))
		if share > 0 && share < 1 {
			figures += fmt.Sprintf("  %s left", time.Duration(float64(spent)*(1-share)/share).Round(time.Second))
		}
		width := min(max(columns-len(label)-len(" [] 100%  00h00m00s left "), 0), widestBar)
		filled := int(share * float64(width))
		text = fmt.Sprintf("%s [%s%s] %s", label, strings.Repeat("=", filled), strings.Repeat(" ", width-filled), figures)
	}
	return fmt.Sprintf("%.*s", columns-1, text)
}
