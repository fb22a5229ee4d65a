package coordinator

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

type service = modelconnect.CoordinatorServiceHandler

// A socketServer listens before the coordinator has started. It serves only the calls that mrworker makes, and blocks
// them until the job has been submitted.
type socketServer struct {
	modelconnect.UnimplementedCoordinatorServiceHandler
	ready   chan struct{}
	service service
	// close removes the socket. It may be repeated.
	close func()
}

// listen replaces a stale socket, and nothing else.
func listen(socket string, logger hclog.Logger) (*socketServer, error) {
	socket, err := filepath.Abs(socket)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("cannot listen at %s: it exists, and is not a socket", socket)
	}
	if rpc.Listening(socket) {
		return nil, fmt.Errorf("another process listens at %s: stop it, or name another socket", socket)
	}
	s := &socketServer{ready: make(chan struct{})}
	stop, err := rpc.ServeUnix(socket, s, logger)
	if err != nil {
		return nil, fmt.Errorf("cannot listen at %s: %w", socket, err)
	}
	s.close = sync.OnceFunc(stop)
	return s, nil
}

func (s *socketServer) forwardTo(coordinator service) {
	s.service = coordinator
	close(s.ready)
}

func forward[In, Out any](ctx context.Context, s *socketServer, call func(service, context.Context, *In) (*Out, error), request *In) (*Out, error) {
	select {
	case <-s.ready:
		return call(s.service, ctx, request)
	case <-ctx.Done():
		return nil, connect.NewError(connect.CodeUnavailable, ctx.Err())
	}
}

func (s *socketServer) ListJobs(ctx context.Context, request *model.ListJobsRequest) (*model.ListJobsResponse, error) {
	return forward(ctx, s, service.ListJobs, request)
}

func (s *socketServer) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	return forward(ctx, s, service.Watch, request)
}

func (s *socketServer) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	return forward(ctx, s, service.Sync, request)
}

func (s *socketServer) ReadJob(ctx context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	return forward(ctx, s, service.ReadJob, request)
}
