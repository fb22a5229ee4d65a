// Package rpc carries calls between Sheaf's processes: over mutual TLS in a cluster, and over a Unix socket on one
// machine. It checks each caller's role, forwards calls from a follower to the leader, and picks the coordinator that a
// client calls. It never looks inside a request.
package rpc

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

const (
	// maxRequest has room for a Sync that reports thousands of failed attempts, each with its stderr.
	maxRequest = 64 << 20
	// compressFrom is high enough that only pages of records are compressed.
	compressFrom = 64 << 10
	// maxStreams is high because a follower forwards all of its callers' calls over one connection.
	maxStreams = 20_000
)

// Cluster is what a server knows of the coordinators. The store's member is one.
type Cluster interface {
	Name() string
	Members() []*model.Member
	// Leader returns nil if there is none, and a channel that is closed when that changes.
	Leader() (*model.Member, <-chan struct{})
}

// ServerConfig is what a coordinator's server needs.
type ServerConfig struct {
	Credentials *pki.Credentials
	Cluster     Cluster
	// Service gets Ping at any time, and the other calls while this member leads.
	Service modelconnect.CoordinatorServiceHandler
	// Admin gets its calls while this member leads.
	Admin  modelconnect.AdminServiceHandler
	Logger hclog.Logger
}

// A Server takes calls over mutual TLS, and has the leader answer them.
type Server struct {
	ServerConfig
	http  *http.Server
	local http.Handler
	pool  *connPool
	// open is read-locked by each call. Close locks it, and never unlocks it.
	open sync.RWMutex
}

// NewServer returns a server that is yet to Serve.
func NewServer(config ServerConfig) *Server {
	s := &Server{ServerConfig: config, pool: newConnPool(config.Credentials)}
	options := connect.WithHandlerOptions(connect.WithReadMaxBytes(maxRequest), connect.WithCompressMinBytes(compressFrom),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(sayLeaderChanged)))
	routes := http.NewServeMux()
	routes.Handle(modelconnect.NewCoordinatorServiceHandler(config.Service, options))
	if config.Admin != nil {
		routes.Handle(modelconnect.NewAdminServiceHandler(config.Admin, options))
	}
	s.local = routes
	s.http = newTLSServer(config.Credentials, config.Logger, s.handle)
	s.http.IdleTimeout = 2 * time.Minute
	s.http.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: maxStreams, SendPingTimeout: 15 * time.Second, WriteByteTimeout: time.Minute}
	s.http.Protocols.SetHTTP2(true)
	return s
}

// newTLSServer returns a server with the limits that coordinators and workers share. The caller enables a protocol.
func newTLSServer(credentials *pki.Credentials, logger hclog.Logger, handler http.HandlerFunc) *http.Server {
	server := &http.Server{
		Handler: handler, TLSConfig: credentials.ServerTLS(), Protocols: new(http.Protocols),
		// ReadHeaderTimeout also bounds the handshake. No time-out here bounds a long poll.
		ReadHeaderTimeout: handshakeTimeout, ReadTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: logger.StandardLogger(nil),
	}
	server.ErrorLog.SetOutput(&connectionLog{log: logger, sometimes: rate.Sometimes{Interval: time.Minute}})
	return server
}

// Serve returns nil after Close.
func (s *Server) Serve(listener net.Listener) error {
	err := s.http.ServeTLS(listener, "", "")
	if !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close breaks off the calls in flight, whose clients see Unavailable, and waits until none uses the service.
// It may be called once.
func (s *Server) Close() {
	s.http.Close()
	s.pool.close()
	s.open.Lock()
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	open := s.open.TryRLock()
	if !open {
		return // Its connection is closed.
	}
	defer s.open.RUnlock()
	// A revocation cancels a long poll. The client then sends it again, and is refused.
	ctx, end := context.WithCancel(r.Context())
	defer end()
	release, err := admit(r, s.Credentials.Revoked, end)
	if err != nil {
		s.Logger.Debug("refused a call", "from", r.RemoteAddr, "error", err)
		refuse(w, r, err)
		return
	}
	defer release()
	if r.URL.Path == modelconnect.CoordinatorServicePingProcedure {
		s.local.ServeHTTP(w, r)
	} else {
		s.toLeader(w, r.WithContext(ctx), isForwarded(r))
	}
}

var errorWriter = connect.NewErrorWriter()

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	_ = errorWriter.Write(w, r, err) // It fails only if the caller has gone.
}

// sayLeaderChanged gives the reason for a call that the service saw only as cancelled.
func sayLeaderChanged(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if err != nil && errors.Is(context.Cause(ctx), errLeaderChanged) {
			return nil, connect.NewError(connect.CodeUnavailable, errLeaderChanged)
		}
		return response, err
	}
}

// A connectionLog limits how often net/http's errors become warnings, since anyone who can reach the port can cause
// them.
type connectionLog struct {
	log       hclog.Logger
	sometimes rate.Sometimes
}

func (l *connectionLog) Write(p []byte) (int, error) {
	line := strings.TrimSpace(string(p))
	level := hclog.Debug
	switch {
	case strings.HasPrefix(line, "http2: panic"):
		level = hclog.Error
	case !strings.HasSuffix(line, "EOF"): // as after a load balancer's probe
		l.sometimes.Do(func() { level = hclog.Warn })
	}
	l.log.Log(level, "a connection failed", "error", line)
	return len(p), nil
}
