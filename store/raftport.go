package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

// A raftPort serves the other members. It stands in for etcd's own listener, which knows nothing of revocations, and
// cannot answer before etcd has started.
type raftPort struct {
	credentials *pki.Credentials
	listener    net.Listener
	server      *http.Server
	// report answers at reportPath.
	report http.HandlerFunc
	// etcd answers all else, once it runs.
	etcd atomic.Pointer[http.Handler]
}

// connKey finds a request's TCP connection in its context.
type connKey struct{}

func (k *Cluster) listen(report http.HandlerFunc, log hclog.Logger) (*raftPort, error) {
	address, err := shiftPort(k.Listen, +1)
	if err != nil {
		return nil, err
	}
	listener, err := transport.NewTimeoutListener(address, "http", nil, rafthttp.ConnReadTimeout, rafthttp.ConnWriteTimeout)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the Raft port, which is the next up from %s, is in use; stop what holds it: %w", k.Listen, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the Raft port: %w", err)
	}
	p := &raftPort{credentials: k.Credentials, listener: listener, report: report}
	p.server = &http.Server{
		Handler:           p,
		ReadHeaderTimeout: rafthttp.ConnReadTimeout,
		ErrorLog:          log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn.(*tls.Conn).NetConn())
		},
	}
	go func() {
		_ = p.server.Serve(tls.NewListener(listener, k.Credentials.ServerTLS())) // It retries what can be retried.
	}()
	return p, nil
}

func (p *raftPort) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A stream of Raft messages is one endless request, so a revocation must close the connection under it.
	conn := r.Context().Value(connKey{}).(net.Conn)
	release, err := p.credentials.Revoked.OnRevoke(pki.Identify(r.TLS.PeerCertificates[0]), func() { conn.Close() })
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	defer release()
	switch etcd := p.etcd.Load(); {
	case r.URL.Path == reportPath:
		p.report(w, r)
	case etcd == nil:
		http.Error(w, "this member has not started", http.StatusServiceUnavailable)
	default:
		(*etcd).ServeHTTP(w, r)
	}
}

func (p *raftPort) close() {
	p.server.Close()
	p.listener.Close() // Serve may not have taken it yet.
}
