package rpc_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// echo answers Watch as the job's name tells it to.
type echo struct {
	modelconnect.UnimplementedCoordinatorServiceHandler
	held chan struct{}
}

func (e echo) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	switch request.Job {
	case "unknown":
		return nil, connect.NewError(connect.CodeNotFound, errors.New("no such job"))
	case "hold":
		close(e.held)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &model.WatchResponse{Status: &model.Status{Id: request.Job}}, nil
}

func TestUnix(t *testing.T) {
	for name, depth := range map[string]string{"short": "", "long": strings.Repeat("x", 200)} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), depth, "socket")
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
				t.Fatal(err)
			}
			client := rpc.NewUnixClient(path)
			defer client.Close()
			watch := func(job string) (*model.WatchResponse, error) {
				return client.Watch(t.Context(), &model.WatchRequest{Job: job})
			}
			if _, err := watch("a"); connect.CodeOf(err) != connect.CodeUnavailable || rpc.Listening(path) {
				t.Fatalf("with a stale file: %v, listening %v", err, rpc.Listening(path))
			}

			service := echo{held: make(chan struct{})}
			stop, err := rpc.ServeUnix(path, service, hclog.NewNullLogger())
			if err != nil {
				t.Fatal(err)
			}
			if got, err := watch("not UTF-8: \xff"); got.GetStatus().GetId() != "not UTF-8: \xff" || !rpc.Listening(path) {
				t.Errorf("got %v, %v, listening %v", got, err, rpc.Listening(path))
			}
			if _, err := watch("unknown"); connect.CodeOf(err) != connect.CodeNotFound {
				t.Errorf("the server's error became %v", err)
			}

			broken := make(chan error)
			go func() {
				_, err := watch("hold")
				broken <- err
			}()
			<-service.held
			stop()
			if err := <-broken; connect.CodeOf(err) != connect.CodeUnavailable || rpc.Listening(path) {
				t.Errorf("after stop: %v, listening %v", err, rpc.Listening(path))
			}
		})
	}
}
