package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/net/netutil"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
)

// A connection takes up to two descriptors, so maxConnections leaves half of the usual 1024 to the rest of the worker.
// Further callers wait in the kernel's queue. Past maxKeptAlive, a connection is closed after its request, so that no
// caller waits for idle connections.
const (
	maxConnections = 256
	maxKeptAlive   = 128
)

// Config describes a worker's end of the exchange.
type Config struct {
	Credentials *pki.Credentials
	// Listen is HOST:PORT, and Advertise is that or HOST. Either may be empty.
	Listen, Advertise string
	// Coordinators has at least one HOST:PORT. The defaults of Listen and Advertise are derived from it.
	Coordinators []string
}

// An Endpoint is the port on which a worker serves map output, and the Fetcher with which it reads from other workers.
type Endpoint struct {
	*Fetcher
	config   Config
	listener net.Listener
	port     int
	address  atomic.Pointer[string]
}

// Listen opens the port.
func Listen(config Config) (*Endpoint, error) {
	listener, err := net.Listen("tcp", cmp.Or(config.Listen, defaultListen(config)))
	if err != nil {
		return nil, fmt.Errorf("cannot serve map output (see --listen): %w", err)
	}
	at := listener.Addr().(*net.TCPAddr)
	e := &Endpoint{Fetcher: NewFetcher(config.Credentials), config: config, listener: listener, port: at.Port}
	if config.Advertise == "" && !at.IP.IsUnspecified() {
		config.Advertise = at.String()
	}
	if config.Advertise != "" {
		address, err := advertised(config.Advertise, at.Port)
		if err != nil {
			listener.Close()
			return nil, err
		}
		e.address.Store(&address)
	}
	return e, nil
}

// Address returns where other workers reach the endpoint. It may fail until a coordinator's name can be resolved. Once
// it has succeeded, its result never changes.
func (e *Endpoint) Address(ctx context.Context) (string, error) {
	if e.address.Load() == nil {
		host, err := ownHost(ctx, e.config.Coordinators)
		if err != nil {
			return "", err
		}
		e.address.CompareAndSwap(nil, new(net.JoinHostPort(host, strconv.Itoa(e.port))))
	}
	return *e.address.Load(), nil
}

// Serve serves a shuffle directory until stop is called, which also closes the endpoint.
func (e *Endpoint) Serve(dir *ShuffleDir, logger hclog.Logger) (stop func()) {
	h := &handler{dir: dir}
	server := rpc.NewWorkerServer(e.config.Credentials, logger, h)
	server.ConnState = h.countConnections
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := server.ServeTLS(netutil.LimitListener(e.listener, maxConnections), "", "")
		if !errors.Is(err, http.ErrServerClosed) {
			logger.Error("cannot serve map output any more", "error", err)
		}
	}()
	return func() {
		server.Close()
		<-ended
		e.Close()
		logger.Info("served map output", "requests", h.requests.Load(), "bytes", h.bytes.Load())
	}
}

// Close closes the port, and the connections that are idle. It is safe to repeat.
func (e *Endpoint) Close() {
	e.listener.Close()
	e.Fetcher.Close()
}
