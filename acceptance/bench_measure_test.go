//go:build bench

package acceptance_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func init() { scale.timeout = 30 * time.Minute }

// cpu is the CPU seconds that an ended process has taken.
func (p *process) cpu() float64 {
	return (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
}

// peakMB is the most memory that a running process has had resident.
func (p *process) peakMB() float64 {
	status := testenv.Read(p.t, fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	kB, _ := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	return kB / 1024
}

func (p *process) cpuSoFar() (seconds float64) {
	fields := strings.Fields(testenv.Read(p.t, fmt.Sprintf("/proc/%d/stat", p.Process.Pid)))
	for _, field := range fields[13:15] { // user and system time
		ticks, _ := strconv.ParseFloat(field, 64)
		seconds += ticks / 100
	}
	return seconds
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// await has no timeout, and asks often enough for a measurement.
func await(done func() bool) {
	for !done() {
		time.Sleep(20 * time.Millisecond)
	}
}

// measure times an action again and again while more says so, and reports the median and the 99th percentile.
func measure(b *testing.B, name string, pause time.Duration, more func(done int) bool, action func(n int)) {
	var took []float64
	for n := 0; more(n); n++ {
		time.Sleep(pause)
		took = append(took, 1000*seconds(func() { action(n) }))
	}
	reportSpread(b, name, took)
}

func reportSpread(b *testing.B, name string, took []float64) {
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2], name+"-p50-ms")
	b.ReportMetric(took[len(took)*99/100], name+"-p99-ms")
}

func times(n int) func(int) bool { return func(done int) bool { return done < n } }
