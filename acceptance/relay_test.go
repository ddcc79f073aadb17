package acceptance_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// relay passes TCP connections on, and can cut or delay them.
type relay struct {
	address string
	delay   atomic.Int64
	mu      sync.Mutex
	open    []net.Conn
}

func newRelay(t testing.TB, address, target string) *relay {
	listener, err := net.Listen("tcp", address)
	testenv.Must(t, err)
	r := &relay{address: address}
	t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			r.mu.Lock()
			r.open = append(r.open, client, server)
			r.mu.Unlock()
			go r.pass(client, server)
			go r.pass(server, client)
		}
	}()
	return r
}

func (r *relay) pass(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := from.Read(buffer)
		time.Sleep(time.Duration(r.delay.Load()))
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, connection := range r.open {
		connection.Close()
	}
	r.open = nil
}

// slow delays all traffic for as long as pause takes.
func (r *relay) slow(pause func()) {
	r.delay.Store(int64(200 * time.Millisecond))
	pause()
	r.delay.Store(0)
}
