package rpc

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// ServeUnix serves on a socket at path, in place of any file there. Whoever can reach the path may make any call.
// stop breaks off the calls in flight, and their clients see Unavailable.
func ServeUnix(path string, service modelconnect.CoordinatorServiceHandler, logger hclog.Logger) (stop func(), err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := byShortName(path, func(name string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: name})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // its name may have been a temporary one
	mux := http.NewServeMux()
	mux.Handle(modelconnect.NewCoordinatorServiceHandler(service))
	server := &http.Server{Handler: mux, Protocols: plainHTTP2(), ErrorLog: logger.StandardLogger(nil)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := server.Serve(listener)
		if !errors.Is(err, http.ErrServerClosed) {
			logger.Error("stopped serving", "socket", path, "error", err)
		}
	}()
	return func() {
		server.Close()
		<-done
		os.Remove(path)
	}, nil
}

// A UnixClient calls a coordinator in another process. A call that gets no answer fails with Unavailable.
type UnixClient struct {
	modelconnect.CoordinatorServiceClient
	transport *http.Transport
}

// NewUnixClient returns a client of the socket at path. It connects when it is first used.
func NewUnixClient(path string) *UnixClient {
	transport := &http.Transport{
		Protocols:   plainHTTP2(),
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial(path) },
	}
	service := modelconnect.NewCoordinatorServiceClient(&http.Client{Transport: transport}, "http://coordinator",
		connect.WithInterceptors(connect.UnaryInterceptorFunc(unansweredIsUnavailable)))
	return &UnixClient{service, transport}
}

// Close closes the idle connections.
func (c *UnixClient) Close() { c.transport.CloseIdleConnections() }

// Listening reports whether a process, even a suspended one, listens at path.
func Listening(path string) bool {
	conn, err := dial(path)
	if err == nil {
		conn.Close()
	}
	return err == nil || errors.Is(err, syscall.EAGAIN) // The queue of one that accepts no connections fills up.
}

func unansweredIsUnavailable(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if answered(err) || ctx.Err() != nil || connect.CodeOf(err) == connect.CodeUnavailable {
			return response, err
		}
		return nil, connect.NewError(connect.CodeUnavailable, err)
	}
}

func plainHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

func dial(path string) (net.Conn, error) {
	return byShortName(path, func(name string) (net.Conn, error) { return net.Dial("unix", name) })
}

// maxSocketPath is macOS's limit, which is a little below Linux's.
const maxSocketPath = 103

// byShortName calls use with a name for the absolute path that fits in a socket's address.
func byShortName[T any](path string, use func(name string) (T, error)) (none T, err error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "sheaf-") // $TMPDIR may itself be too long
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
