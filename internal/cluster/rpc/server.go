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
	// compressFrom leaves out all but pages of records.
	compressFrom = 64 << 10
	// maxStreams is high because a follower passes on all of its callers' calls over one connection.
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
	// open is read-locked by each call, and locked for good by Close.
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
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.handle), TLSConfig: config.Credentials.ServerTLS(), Protocols: new(http.Protocols),
		// The first also bounds the handshake. None of them bounds a call that is held.
		ReadHeaderTimeout: handshakeTimeout, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: maxStreams, SendPingTimeout: 15 * time.Second, WriteByteTimeout: time.Minute},
		ErrorLog: config.Logger.StandardLogger(nil),
	}
	s.http.Protocols.SetHTTP2(true)
	s.http.ErrorLog.SetOutput(&connectionLog{log: config.Logger, sometimes: rate.Sometimes{Interval: time.Minute}})
	return s
}

// Serve returns nil after Close.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.http.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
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
	if !s.open.TryRLock() {
		return // Its connection is closed.
	}
	defer s.open.RUnlock()
	// A held call that a revocation breaks off is sent again, and then refused.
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

// A connectionLog takes net/http's complaints, which anyone who can reach the port can cause.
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
