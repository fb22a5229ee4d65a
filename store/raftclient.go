package store

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"reflect"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

const handshakeTimeout = 10 * time.Second

// errRevoked is another member's answer to a certificate that has been revoked.
var errRevoked = errors.New("this coordinator's certificate has been revoked")

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// A raftClient calls other members' Raft ports. It talks to no holder of a revoked certificate, even on a connection
// that was open before.
type raftClient struct {
	*http.Transport
	// revoked is called when another member refuses this one's own certificate.
	revoked func()
}

func newRaftClient(credentials *pki.Credentials, dial dialFunc, revoked func()) *raftClient {
	dialTLS := func(ctx context.Context, network, address string) (net.Conn, error) {
		tcp, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		conn := tls.Client(tcp, credentials.ClientTLS(pki.Coordinator))
		if err := conn.HandshakeContext(ctx); err != nil {
			tcp.Close()
			return nil, err
		}
		peer := pki.Identify(conn.ConnectionState().PeerCertificates[0])
		release, err := credentials.Revoked.OnRevoke(peer, func() { tcp.Close() })
		if err != nil {
			tcp.Close()
			return nil, err
		}
		return watchedConn{conn, release}, nil
	}
	return &raftClient{&http.Transport{DialTLSContext: dialTLS}, revoked}
}

func (c *raftClient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.Transport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		response.Body.Close()
		c.revoked()
		return nil, errRevoked
	}
	return response, err
}

// A watchedConn is closed if its peer's certificate is revoked. release ends that watch.
type watchedConn struct {
	net.Conn
	release func()
}

func (c watchedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// etcdTransports returns etcd's Raft transport, and the HTTP transports through which it makes all calls to other
// members. etcd has no option to check the certificate of a member that it calls, so this reads its private fields.
// If an upgrade of etcd changes them, it panics in every test of a cluster.
func etcdTransports(server *etcdserver.EtcdServer) (*rafthttp.Transport, []*http.Transport) {
	raft := unexportedField[rafthttp.Transport](server, "r", "transport")
	return raft, []*http.Transport{
		unexportedField[http.Transport](server, "peerRt"),
		unexportedField[http.Transport](raft, "streamRt"),
		unexportedField[http.Transport](raft, "pipelineRt"),
	}
}

// unexportedField returns the pointer that an unexported field holds.
func unexportedField[T any](owner any, path ...string) *T {
	field := reflect.ValueOf(owner).Elem()
	for _, name := range path {
		field = field.FieldByName(name)
	}
	pointer := field
	if field.Kind() == reflect.Interface {
		pointer = field.Elem()
	}
	return reflect.NewAt(pointer.Type().Elem(), pointer.UnsafePointer()).Interface().(*T)
}
