package rpc

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

const (
	// dialTimeout is how long a call waits for a connection. It is shorter than a worker's time-out for a call.
	dialTimeout = 1500 * time.Millisecond
	// handshakeTimeout is long, and a handshake goes on after its call has given up. When many workers connect at
	// once, their handshakes queue, and if each began again the coordinator would never finish one in time.
	handshakeTimeout = 30 * time.Second
	// A coordinator that has sent nothing for this long is pinged, and then has as long again to answer.
	quietTimeout = time.Second
	// Workers time their own calls, and are many: they must not all ping, or hang up on a coordinator that is only busy.
	workerQuietTimeout = 3 * time.Second
)

// dialTCP is a variable so that tests can use a network in memory, on which they control the clock.
var dialTCP = (&net.Dialer{Timeout: dialTimeout}).DialContext

// A connPool holds one connection to each coordinator. http.Transport's own pool would not tell a failed dial from a failed
// call, and would dial once for every call that waits.
type connPool struct {
	transport *http.Transport
	dials     singleflight.Group
	// alive is cancelled by close, which ends the dials in progress.
	alive context.Context
	end   context.CancelFunc

	mu    sync.Mutex
	conns map[string]*http.ClientConn
}

func newConnPool(credentials *pki.Credentials) *connPool {
	config := credentials.ClientTLS(pki.Coordinator)
	config.NextProtos = []string{"h2"}
	quiet := quietTimeout
	if credentials.Role == pki.Worker {
		quiet = workerQuietTimeout
	}
	p := &connPool{conns: map[string]*http.ClientConn{}, transport: &http.Transport{
		// The TLS lies in the dialer, so to the transport this is plain HTTP/2.
		Protocols: plainHTTP2(), DisableCompression: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return dialTLS(ctx, config, address) },
		HTTP2:       &http.HTTP2Config{SendPingTimeout: quiet, PingTimeout: quiet},
	}}
	p.alive, p.end = context.WithCancel(context.Background())
	return p
}

// get returns a connection whose other end has shown a coordinator's certificate, and has accepted ours.
func (p *connPool) get(ctx context.Context, address string) (*http.ClientConn, error) {
	if conn := p.usable(address); conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	select {
	case dialed := <-p.dialOnce(address):
		return dialed.Val.(*http.ClientConn), dialed.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// prepare reports whether there is a connection, and if not, begins to make one.
func (p *connPool) prepare(address string) bool {
	if p.usable(address) != nil {
		return true
	}
	p.dialOnce(address)
	return false
}

func (p *connPool) usable(address string) *http.ClientConn {
	p.mu.Lock()
	conn := p.conns[address]
	p.mu.Unlock()
	// A connection that closed before its first call still says that it is available, so Err is checked too.
	if conn == nil || conn.Err() != nil || conn.Available() == 0 {
		return nil
	}
	return conn
}

func (p *connPool) dialOnce(address string) <-chan singleflight.Result {
	return p.dials.DoChan(address, func() (any, error) { return p.dial(address) })
}

// dial does not close the connection that it replaces, which may have calls. The server closes that when it is idle.
func (p *connPool) dial(address string) (*http.ClientConn, error) {
	ctx, cancel := context.WithTimeout(p.alive, handshakeTimeout)
	defer cancel()
	conn, err := p.transport.NewClientConn(ctx, "http", address)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.alive.Err(); err != nil {
		conn.Close()
		return nil, err
	}
	p.conns[address] = conn
	return conn, nil
}

func (p *connPool) close() {
	p.end()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
}

// dialTLS waits for the server's first byte, since in TLS 1.3 a client learns that its certificate is refused only when
// it reads. Were it to write first, it might see no more than a broken pipe.
func dialTLS(ctx context.Context, config *tls.Config, address string) (net.Conn, error) {
	plain, err := dialTCP(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, func() { plain.Close() })
	conn := tls.Client(plain, config)
	reader := bufio.NewReader(conn)
	_, err = reader.Peek(1)
	inTime := stopWatching()
	if !inTime {
		return nil, ctx.Err()
	} else if err != nil {
		conn.Close()
		return nil, err
	}
	return peekedConn{conn, reader}, nil
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
