package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// stalledPipe is a pipe whose other end does nothing. It sends the signal as soon as someone waits for it.
type stalledPipe struct {
	signal  func()
	release <-chan struct{}
}

func (p stalledPipe) Read([]byte) (int, error) {
	p.signal()
	<-p.release
	return 0, errors.New("the test is over")
}

func (p stalledPipe) Write(data []byte) (int, error) { return p.Read(data) }

func TestASignalEndsAReportThatCannotGoOn(t *testing.T) {
	t.Setenv("PBS_CONF_FILE", testenv.Write(t, t.TempDir()+"/pbs.conf", ""))
	for name, path := range map[string]string{
		"reading": "-",
		"writing": testenv.Testdata("edh", "accounting.log"),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, signal := context.WithCancel(t.Context())
			defer signal()
			pipe := stalledPipe{signal: signal, release: t.Context().Done()}
			root := rootCommand()
			root.SetArgs([]string{"report", "--by", "user", "--format", "json", path})
			root.SetIn(pipe)
			root.SetOut(pipe)
			root.SetErr(&strings.Builder{})

			ended := make(chan error, 1)
			go func() { ended <- root.ExecuteContext(ctx) }()
			testenv.Eventually(t, "the report to end", func() bool { return len(ended) > 0 })
			testenv.Equal(t, "interrupted", errors.Is(<-ended, context.Canceled), true)
		})
	}
}
