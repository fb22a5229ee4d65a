package node

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

// A waitingServer takes calls while a coordinator with no data waits for the others. It tells a ping why, and any
// other call that there is no leader.
type waitingServer struct {
	modelconnect.UnimplementedCoordinatorServiceHandler
	file     *clusterfile.File
	listener net.Listener
	log      hclog.Logger

	why     atomic.Pointer[error]
	server  *rpc.Server
	serving sync.WaitGroup
}

// setReason begins to serve when it is first called.
func (w *waitingServer) setReason(why error) {
	earlier := w.why.Swap(&why)
	if earlier != nil {
		return
	}
	// The server closes its listener, and the port must stay open for the real one.
	listener, err := duplicate(w.listener)
	if err != nil {
		w.log.Warn("cannot take calls while it waits", "error", err)
		return
	}
	w.server = rpc.NewServer(rpc.ServerConfig{Credentials: w.file.Calls, Cluster: w, Service: w, Logger: w.log})
	w.serving.Go(func() {
		if err := w.server.Serve(listener); err != nil {
			w.log.Warn("cannot take calls while it waits", "error", err)
		}
	})
}

func duplicate(listener net.Listener) (net.Listener, error) {
	socket, err := listener.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

func (w *waitingServer) close() {
	if w.server != nil {
		w.server.Close()
		w.serving.Wait()
	}
}

func (w *waitingServer) Name() string { return w.file.Name }

func (w *waitingServer) Members() []*model.Member { return w.file.Coordinators }

func (w *waitingServer) Leader() (*model.Member, <-chan struct{}) { return nil, nil }

func (w *waitingServer) Ping(context.Context, *model.PingRequest) (*model.PingResponse, error) {
	return &model.PingResponse{
		Name: w.file.Name, Version: version.String(), CertificateExpires: w.file.Calls.Expires.Unix(),
		Problem: (*w.why.Load()).Error(), Condition: "waiting",
	}, nil
}
