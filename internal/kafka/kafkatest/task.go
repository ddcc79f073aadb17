package kafkatest

import (
	"context"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Task is a function that runs beside a test, and is stopped when the test ends.
type Task struct {
	t      testing.TB
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// Go starts a task.
func Go(t testing.TB, run func(context.Context) error) *Task {
	ctx, cancel := context.WithCancel(t.Context())
	task := &Task{t: t, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(task.done)
		task.err = run(ctx)
	}()
	t.Cleanup(func() { _ = task.Stop() }) // a test that cares for the error asks for it
	return task
}

// Wait returns the task's error, once it has ended by itself.
func (task *Task) Wait() error {
	task.t.Helper()
	testenv.Eventually(task.t, "the task's end", func() bool {
		select {
		case <-task.done:
			return true
		default:
			return false
		}
	})
	return task.err
}

// Stop ends the task's context, and returns its error.
func (task *Task) Stop() error {
	task.t.Helper()
	task.cancel()
	return task.Wait()
}
