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
	// dialTimeout is how long a call waits for a connection, and is less than a worker gives a call.
	dialTimeout = 1500 * time.Millisecond
	// A handshake goes on without its caller. When a fleet calls at once, each has to queue, and if each then gave up
	// and began again, the coordinator would do nothing but handshakes for callers that had gone.
	handshakeTimeout = 30 * time.Second
	// A coordinator that has sent nothing for this long is pinged, and then has as long again to answer.
	quietTimeout = time.Second
	// Workers time their own calls, and are many: they must not all ping, or hang up on a coordinator that is only busy.
	workerQuietTimeout = 3 * time.Second
)

// connPool holds one connection to each coordinator. http.Transport's own pool would not tell a failed dial from a failed
// call, and would dial once for every call that waits.
type connPool struct {
	transport *http.Transport
	dials     singleflight.Group
	// alive ends at close, and takes the dials with it.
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
	l := &connPool{conns: map[string]*http.ClientConn{}, transport: &http.Transport{
		// The TLS lies in the dialer, so to the transport this is plain HTTP/2.
		Protocols: plainHTTP2(), DisableCompression: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return dialTLS(ctx, config, address) },
		HTTP2:       &http.HTTP2Config{SendPingTimeout: quiet, PingTimeout: quiet},
	}}
	l.alive, l.end = context.WithCancel(context.Background())
	return l
}

// get returns a connection whose other end has shown a coordinator's certificate, and has accepted ours.
func (l *connPool) get(ctx context.Context, address string) (*http.ClientConn, error) {
	if conn := l.usable(address); conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	select {
	case dialed := <-l.dialOnce(address):
		return dialed.Val.(*http.ClientConn), dialed.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// prepare reports whether there is a connection, and if not, begins to make one.
func (l *connPool) prepare(address string) bool {
	if l.usable(address) != nil {
		return true
	}
	l.dialOnce(address)
	return false
}

func (l *connPool) usable(address string) *http.ClientConn {
	l.mu.Lock()
	conn := l.conns[address]
	l.mu.Unlock()
	// One that closed before its first call goes on saying that it has room.
	if conn == nil || conn.Err() != nil || conn.Available() == 0 {
		return nil
	}
	return conn
}

func (l *connPool) dialOnce(address string) <-chan singleflight.Result {
	return l.dials.DoChan(address, func() (any, error) { return l.dial(address) })
}

// dial leaves the connection that it replaces to its calls, and then to the server's idle time-out.
func (l *connPool) dial(address string) (*http.ClientConn, error) {
	ctx, cancel := context.WithTimeout(l.alive, handshakeTimeout)
	defer cancel()
	conn, err := l.transport.NewClientConn(ctx, "http", address)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.alive.Err(); err != nil {
		conn.Close()
		return nil, err
	}
	l.conns[address] = conn
	return conn, nil
}

func (l *connPool) close() {
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
}

// dialTLS waits for the server's first byte, since in TLS 1.3 a client learns that its certificate is refused only when
// it reads. Were it to write first, it might see no more than a broken pipe.
func dialTLS(ctx context.Context, config *tls.Config, address string) (net.Conn, error) {
	plain, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { plain.Close() })
	conn := tls.Client(plain, config)
	reader := bufio.NewReader(conn)
	_, err = reader.Peek(1)
	if !keep() {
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
