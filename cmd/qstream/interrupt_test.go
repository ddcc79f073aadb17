package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// stalledPipe is a pipe whose other end does nothing. It sends the signal as soon as someone waits for it.
type stalledPipe struct {
	signal  func()
	release <-chan struct{}
	// room is the number of writes that it takes before it is full.
	room int
}

func (p *stalledPipe) Read([]byte) (int, error) {
	p.signal()
	<-p.release
	return 0, errors.New("the test is over")
}

func (p *stalledPipe) Write(data []byte) (int, error) {
	if p.room == 0 {
		return p.Read(data)
	}
	p.room--
	return len(data), nil
}

// expectInterrupt runs a command between stalled pipes.
func expectInterrupt(t *testing.T, room int, args ...string) {
	t.Helper()
	ctx, signal := context.WithCancel(t.Context())
	defer signal()
	pipe := &stalledPipe{signal: signal, release: t.Context().Done(), room: room}
	root := newRoot(pipe, io.Discard, args)
	root.SetIn(pipe)
	ended := make(chan error, 1)
	go func() { ended <- root.ExecuteContext(ctx) }()
	testenv.Eventually(t, "the command to end", func() bool { return len(ended) > 0 })
	testenv.Equal(t, "interrupted", errors.Is(<-ended, context.Canceled), true)
}

func TestASignalEndsACommandThatCannotGoOn(t *testing.T) {
	for name, args := range map[string][]string{
		"report reading":  {"report", "--by", "user", "-"},
		"report writing":  {"report", "--by", "user", "--format", "json", sampleLogs},
		"run writing":     {"run", "--once", "--logs", sampleLogs},
		"convert writing": {"convert", "--to", "events", sampleLogs},
	} {
		t.Run(name, func(t *testing.T) { expectInterrupt(t, 0, args...) })
	}
}

func TestAnInterruptedWatchCommitsOnlyWhatItHasPrinted(t *testing.T) {
	broker := kafkatest.Start(t)
	event := func(seq int) string { return fmt.Sprintf(`{"schema_version":1,"seq":%d}`, seq) }
	broker.WriteValues(kafka.Events, event(1), event(2), event(3))
	t.Setenv("QSTREAM_BROKERS", strings.Join(broker.Config.Brokers, ","))
	t.Setenv("QSTREAM_TOPIC_PREFIX", broker.Config.TopicPrefix)
	watch := []string{"watch", "events", "--once"}
	expectInterrupt(t, 0, watch...)

	watch = append(watch, "--group", "billing")
	expectInterrupt(t, 1, watch...)
	testenv.Equal(t, "the next time", run(t, watch...), event(2)+"\n"+event(3)+"\n")
}
