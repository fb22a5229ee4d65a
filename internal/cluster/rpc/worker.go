package rpc

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

// FetchProcedure is the one call that a worker serves: a model.FetchRequest.
const FetchProcedure = "/sheaf.v1.Exchange/Fetch"

// connKey finds the connection of a request, which a revocation closes in the middle of a transfer.
type connKey struct{}

// NewWorkerServer returns a server that lets only the callers that may fetch reach the handler. It speaks HTTP/1.1,
// which moves bulk data with fewer copies than HTTP/2, and in which a slow stream holds up no other.
func NewWorkerServer(credentials *pki.Credentials, logger hclog.Logger, fetch http.Handler) *http.Server {
	routes := http.NewServeMux()
	routes.Handle("POST "+FetchProcedure, fetch)
	server := newTLSServer(credentials, logger, func(w http.ResponseWriter, r *http.Request) {
		conn := r.Context().Value(connKey{}).(*tls.Conn).NetConn()
		release, err := admit(r, credentials.Revoked, func() { conn.Close() })
		if err != nil {
			logger.Debug("refused a call", "from", r.RemoteAddr, "error", err)
			http.Error(w, Message(err), http.StatusForbidden)
			return
		}
		defer release()
		routes.ServeHTTP(w, r)
	})
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.Protocols.SetHTTP1(true)
	return server
}

// WorkerFault explains the error of a call to a worker, in words that follow its address.
func WorkerFault(err error) string { return diagnoseAt("a worker's port", err).description }
