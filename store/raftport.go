package store

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

// connKey finds a request's TCP connection in its context.
type connKey struct{}

// listen opens the Raft port. It replaces etcd's own listener, which knows nothing of revoked certificates, and cannot
// answer before etcd has started.
func (p *peers) listen(log hclog.Logger) error {
	address, err := shiftPort(p.Listen, +1)
	if err != nil {
		return err
	}
	p.listener, err = transport.NewTimeoutListener(address, "http", nil, rafthttp.ConnReadTimeout, rafthttp.ConnWriteTimeout)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("the Raft port, which is the next up from %s, is in use; stop what holds it: %w", p.Listen, err)
	} else if err != nil {
		return fmt.Errorf("cannot open the Raft port: %w", err)
	}
	p.port = &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		ReadHeaderTimeout: rafthttp.ConnReadTimeout,
		ErrorLog:          log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn.(*tls.Conn).NetConn())
		},
	}
	go func() {
		_ = p.port.Serve(tls.NewListener(p.listener, p.Credentials.ServerTLS())) // It retries what can be retried.
	}()
	return nil
}

func (p *peers) serve(w http.ResponseWriter, r *http.Request) {
	// A stream of Raft messages is one endless request, so a revocation must close the connection under it.
	conn := r.Context().Value(connKey{}).(net.Conn)
	release, err := p.Credentials.Revoked.OnRevoke(pki.Identify(r.TLS.PeerCertificates[0]), func() { conn.Close() })
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	defer release()
	etcd := p.etcdHandler.Load()
	switch {
	case r.URL.Path == reportPath:
		_ = json.NewEncoder(w).Encode(p.ownReport(r.Context())) // It fails only if the caller has gone.
	case etcd == nil:
		http.Error(w, "this member has not started", http.StatusServiceUnavailable)
	default:
		(*etcd).ServeHTTP(w, r)
	}
}
