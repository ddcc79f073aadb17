package qalter

import "sync/atomic"

// signal wakes one goroutine. Signals that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// fault is an error that one goroutine leaves for another. The zero value holds nil.
type fault struct{ latest atomic.Pointer[error] }

func (f *fault) set(err error) { f.latest.Store(&err) }

func (f *fault) get() error {
	if err := f.latest.Load(); err != nil {
		return *err
	}
	return nil
}
