package rpc_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
)

// The tests of the client and server check what single calls do, under time-outs of a second or so. On the real clock,
// a busy machine could make any call miss one. So they run on synctest's clock, which advances only when every
// goroutine is blocked. That needs a network in memory. TLS and HTTP/2 are real, and package node tests real sockets.

func init() { *rpc.DialTCP = dial }

func onFakeClock(t *testing.T, test func(t *testing.T)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // This lets the last time-outs end their goroutines.
		test(t)
	})
}

var (
	listeners sync.Map // *listener by address
	hosts     atomic.Int32
)

type listener struct {
	*bufconn.Listener
	address string
}

func listen(t testing.TB) *listener {
	l := &listener{bufconn.Listen(1 << 20), fmt.Sprintf("host%d.invalid:7070", hosts.Add(1))}
	listeners.Store(l.address, l)
	t.Cleanup(func() { l.Close() })
	return l
}

func dial(ctx context.Context, _, address string) (net.Conn, error) {
	if l, ok := listeners.Load(address); ok {
		conn, err := l.(*listener).DialContext(ctx)
		if err == nil || ctx.Err() != nil {
			return conn, err
		}
	}
	return nil, syscall.ECONNREFUSED
}
