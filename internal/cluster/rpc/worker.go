package rpc

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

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
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn := r.Context().Value(connKey{}).(*tls.Conn).NetConn()
			release, err := admit(r, credentials.Revoked, func() { conn.Close() })
			if err != nil {
				logger.Debug("refused a call", "from", r.RemoteAddr, "error", err)
				http.Error(w, Message(err), http.StatusForbidden)
				return
			}
			defer release()
			routes.ServeHTTP(w, r)
		}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		TLSConfig: credentials.ServerTLS(), Protocols: new(http.Protocols),
		ReadHeaderTimeout: handshakeTimeout, ReadTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: logger.StandardLogger(nil),
	}
	server.Protocols.SetHTTP1(true)
	server.ErrorLog.SetOutput(&connectionLog{log: logger, sometimes: rate.Sometimes{Interval: time.Minute}})
	return server
}

// WorkerFault explains the error of a call to a worker, in words that go on from its address.
func WorkerFault(err error) string { return diagnoseAt("a worker's port", err).description }
