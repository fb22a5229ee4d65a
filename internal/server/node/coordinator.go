// Package node assembles and runs one coordinator of a cluster: its etcd member, its scheduler, its RPC server and its
// metrics. It makes no scheduling decision itself.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/metrics"
	"github.com/sheaf-mr/sheaf/internal/system/version"
	"github.com/sheaf-mr/sheaf/store"
)

// CoordinatorConfig is what a coordinator needs.
type CoordinatorConfig struct {
	// File has the role of a coordinator.
	File    *clusterfile.File
	DataDir string
	// Listen is [HOST]:PORT. It defaults to the member's own address if that is an IP address or localhost, and else to
	// its port on all interfaces.
	Listen string
	// Quota and Fatal are as in store.Config.
	Quota  int64
	Logger hclog.Logger
	Fatal  func(error)
	// MetricsAddr, if set, is the HOST:PORT for metrics and health.
	MetricsAddr string
}

// RunCoordinator serves until ctx ends. It then hands over, if it leads, and returns nil.
func RunCoordinator(ctx context.Context, config CoordinatorConfig) error {
	file := config.File
	log := config.Logger
	if log == nil {
		log = hclog.NewNullLogger()
	}
	cluster := &store.Cluster{ID: file.Cluster, Name: file.Name, Members: file.Coordinators, Joins: file.Joins, Credentials: file.Raft}
	listener, err := listen(cmp.Or(config.Listen, defaultListen(file.Member().Address)))
	if err != nil {
		// A coordinator that is started twice finds both its port and its directory taken. The second error is the
		// clearer.
		return errors.Join(cluster.CheckDir(config.DataDir), err)
	}
	defer listener.Close()
	cluster.Listen = listener.Addr().String()
	// Health checks are served before the store opens, which may take long.
	monitor := metrics.New("coordinator", file.Calls.Expires)
	stopMonitor, err := monitor.Serve(config.MetricsAddr, log)
	if err != nil {
		return err
	}
	defer stopMonitor()

	waiting := &waitingServer{file: file, listener: listener, log: log.Named("rpc")}
	member, err := store.Open(ctx, store.Config{
		Dir: config.DataDir, Cluster: cluster, Quota: config.Quota, Logger: log.Named("store"), Fatal: config.Fatal,
		Revoked: file.Calls.Revoked.Merge, Waiting: waiting.setReason,
	})
	waiting.close()
	if errors.Is(err, store.ErrNotJoined) {
		return nil
	} else if err != nil {
		return err
	}
	defer member.Close()
	log.Info("listening", "name", file.Name, "address", cluster.Listen, "cluster", file.Cluster, "version", version.String())
	return serve(ctx, file, member, listener, monitor, log)
}

func serve(ctx context.Context, file *clusterfile.File, member *store.Store, listener net.Listener, monitor *metrics.Monitor, log hclog.Logger) error {
	peers := rpc.NewClusterClient(file, log.Named("rpc"))
	defer peers.Close()
	ping := func(ctx context.Context, address string) (*model.PingResponse, error) {
		reply, err := peers.PingAt(ctx, address)
		if err != nil {
			return nil, errors.New(rpc.Message(err))
		}
		return reply, nil
	}
	coordinator := coord.New(coord.Config{
		Store: member, Logger: log.Named("coord"), Ping: ping, Credentials: file.Calls, Wrote: monitor.WatchWrites(),
	})
	server := rpc.NewServer(rpc.ServerConfig{
		Credentials: file.Calls, Cluster: member, Service: coordinator.Service(), Admin: coordinator.Admin(), Logger: log.Named("rpc"),
	})

	// The parts outlive ctx, so that calls are served while the lead changes hands.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	parts, running := errgroup.WithContext(running)
	parts.Go(func() error { return coordinator.Run(running) })
	parts.Go(func() error { return server.Serve(listener) })
	parts.Go(func() error {
		monitor.WatchCoordinator(running, member, coordinator.Service())
		return nil
	})
	parts.Go(func() error {
		reportLeaders(running, member, ping, log)
		return nil
	})
	select {
	case <-ctx.Done():
		log.Info("stopping")
	case <-running.Done():
	}
	member.HandOver(context.WithoutCancel(ctx))
	server.Close()
	stop()
	return parts.Wait()
}

// defaultListen does not bind to what a name resolves to, which on its own host is often a loopback address.
func defaultListen(address string) string {
	host, port, _ := net.SplitHostPort(address) // clusterfile has checked it.
	if strings.EqualFold(host, "localhost") || net.ParseIP(host) != nil {
		return address
	}
	return ":" + port
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("cannot listen on %s: the port is in use; stop what holds it", address)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("cannot listen on %s: this machine has no such address; use its own file, or give --listen", address)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return listener, nil
}
