package secure

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"net"
	"sync"
	"time"
)

const dialTimeout = 10 * time.Second

// Dial connects to a broker, for either Kafka client.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// LoginDialer is for connections that begin with a SASL login. Encryption may be nil.
//
// Above a few logins a second, MSK fails one with the code for a wrong password, and only the text differs.
// The clients take that code as final in many places, fail the records that they hold, or drop the text. They
// do retry a connection that breaks, everywhere and in order. So such an answer is made to break the connection.
func LoginDialer(encryption *tls.Config) Dial {
	plain := &net.Dialer{Timeout: dialTimeout}
	dial := plain.DialContext
	if encryption != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: encryption}).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &loginConn{Conn: conn}, nil
	}
}

const throttleText = "Too many connects"

type throttledError struct{}

func (throttledError) Error() string {
	return "the broker limits the rate of logins (" + throttleText + ")"
}

// Temporary is what the clients ask of an error before they retry.
func (throttledError) Temporary() bool { return true }

// loginConn looks at the answers to a login, and at none after it: a record may hold any text.
type loginConn struct {
	net.Conn

	mu       sync.Mutex
	loggedIn bool
	answers  []byte
}

func (c *loginConn) Write(request []byte) (int, error) {
	c.mu.Lock()
	if !isOfLogin(request) {
		c.loggedIn = true
		c.answers = nil
	}
	c.mu.Unlock()
	return c.Conn.Write(request)
}

func (c *loginConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loggedIn {
		return n, err
	}
	c.answers = append(c.answers, buffer[:n]...)
	if bytes.Contains(c.answers, []byte(throttleText)) {
		c.Close() // or a client that reads on would wait for the answer that it has not been given
		return 0, throttledError{}
	}
	return n, err
}

// isOfLogin reads a request's kind, which follows its length.
func isOfLogin(request []byte) bool {
	const saslHandshake, apiVersions, saslAuthenticate = 17, 18, 36
	if len(request) < 6 {
		return false
	}
	kind := binary.BigEndian.Uint16(request[4:])
	return kind == saslHandshake || kind == apiVersions || kind == saslAuthenticate
}
