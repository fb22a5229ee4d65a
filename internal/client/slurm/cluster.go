package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const coordinatorName = "coordinator"

// Config is the job that an allocation runs.
type Config struct {
	Job     string
	Hold    *Hold
	Service client.Service
	// Self is the path of the sheaf executable, which every node must have.
	Self   string
	Logger hclog.Logger
	// Warn tells the user what has become of a node.
	Warn func(message string)
}

// Run serves the coordinator over mutual TLS, and keeps a worker on every node until ctx ends. It fails once the nodes
// that are left cannot finish the job.
func (a *Allocation) Run(ctx context.Context, config Config) error {
	keys, err := issueKeys(config.Job)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", a.listenAddress())
	if err != nil {
		return err
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	forClients := access{Host: cmp.Or(a.address, host), Port: port, PEM: keys[pki.Client].PEM}
	if err := writeJSON(filepath.Join(config.Hold.Path(), clientFile), forClients); err != nil {
		return err
	}
	server := rpc.NewServer(rpc.ServerConfig{
		Credentials: keys[pki.Coordinator], Service: config.Service, Logger: config.Logger.Named("rpc"),
		Cluster: soleLeader{&model.Member{Name: coordinatorName, Address: net.JoinHostPort(forClients.Host, port)}},
	})
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return server.Serve(listener) })
	parts.Go(func() error {
		defer server.Close() // It closes last, so that workers can say that they leave.
		return newSteps(a, config, access{Host: a.address, Port: port, PEM: keys[pki.Worker].PEM}).run(ctx)
	})
	return parts.Wait()
}

// listenAddress does not bind to what a name resolves to, which on its own host is often a loopback address.
func (a *Allocation) listenAddress() string {
	if net.ParseIP(a.address) != nil {
		return net.JoinHostPort(a.address, "0")
	}
	return ":0"
}

// issueKeys makes an authority and forgets its key, so these three are all the certificates that it ever signs.
func issueKeys(job string) (map[pki.Role]*pki.Credentials, error) {
	expires := time.Now().Add(clusterfile.DefaultTTL)
	authority, err := pki.NewAuthority(job, "one allocation", expires)
	if err != nil {
		return nil, err
	}
	keys := map[pki.Role]*pki.Credentials{}
	for _, role := range []pki.Role{pki.Coordinator, pki.Worker, pki.Client} {
		if keys[role], err = authority.Issue(string(role), role, expires); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// An access is all that a worker or a client needs to call the coordinator. It holds a private key.
type access struct {
	Host string  `json:"host"`
	Port string  `json:"port"`
	PEM  pki.PEM `json:"pem"`
}

func (a access) dial(logger hclog.Logger) (*rpc.ClusterClient, error) {
	credentials, err := pki.Parse(a.PEM)
	if err == nil && a.Host == "" {
		err = errors.New("it names no host")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the allocation's key: %w", err)
	}
	coordinator := &model.Member{Name: coordinatorName, Address: net.JoinHostPort(a.Host, a.Port)}
	file := &clusterfile.File{Path: "the allocation's key", Calls: credentials, Coordinators: []*model.Member{coordinator}}
	return rpc.NewClusterClient(file, logger), nil
}

// A soleLeader is the rpc.Cluster of a coordinator that has no peers.
type soleLeader struct{ self *model.Member }

func (l soleLeader) Name() string                             { return l.self.Name }
func (l soleLeader) Members() []*model.Member                 { return []*model.Member{l.self} }
func (l soleLeader) Leader() (*model.Member, <-chan struct{}) { return l.self, nil }
