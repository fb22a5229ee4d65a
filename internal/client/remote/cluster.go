// Package remote is a cluster as its clients see it: a site that runs jobs by itself.
package remote

import (
	"context"
	"fmt"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// tryTimeout keeps a frozen coordinator from using up a command's patience.
const tryTimeout = 4 * time.Second

// A Cluster is one cluster.
type Cluster struct {
	file *clusterfile.File
	conn conn
}

// Open reads a client's or an admin's cluster file. It connects to nothing until a call needs it.
func Open(path string) (*Cluster, error) {
	file, err := clusterfile.Load(path, pki.Client, pki.Admin)
	if err != nil {
		return nil, err
	}
	return &Cluster{file, conn{rpc.NewClusterClient(file, hclog.NewNullLogger())}}, nil
}

// Expires is when the certificate of its file does.
func (s *Cluster) Expires() time.Time { return s.file.Calls.Expires }

// NewOwner implements client.Site.
func (s *Cluster) NewOwner(id string) *model.Owner {
	return &model.Owner{Format: model.SpecFormat, Job: id, Cluster: s.file.Cluster}
}

// CheckOwner implements client.Site.
func (s *Cluster) CheckOwner(owner *model.Owner) error {
	switch owner.Cluster {
	case s.file.Cluster:
		return nil
	case "":
		return fmt.Errorf("it was started without a cluster, on host %q; "+
			"resume it there, with neither --cluster nor SHEAF_CLUSTER", owner.Host)
	}
	return fmt.Errorf("its state is on cluster %q, and %s is for cluster %q; give the other's client file to --cluster",
		owner.Cluster, s.file.Path, s.file.Cluster)
}

// Create implements client.Site.
func (s *Cluster) Create(string) (client.Conn, error) { return s.conn, nil }

// Open implements client.Site.
func (s *Cluster) Open(string) client.Conn { return s.conn }

// List implements client.Site.
func (s *Cluster) List(ctx context.Context) (jobs []*model.Status, err error) {
	for request := new(model.ListJobsRequest); ; request.After = jobs[len(jobs)-1].Id {
		page, err := client.Call(ctx, s.conn, client.Service.ListJobs, request)
		if err != nil {
			return nil, err
		}
		if len(page.Jobs) == 0 {
			return jobs, nil
		}
		jobs = append(jobs, page.Jobs...)
	}
}

// A conn leads to every job of the cluster. There is nothing to lock, and nothing to do for a job to run.
type conn struct{ coordinators *rpc.ClusterClient }

func (l conn) Call(ctx context.Context, call func(context.Context, client.Service) error) error {
	bounded, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	err := call(bounded, l.coordinators)
	if client.Unavailable(err) {
		return connect.NewError(connect.CodeUnavailable, fmt.Errorf("no leader answers: %s", rpc.Message(err)))
	}
	return err
}

func (conn) Autonomous() bool                      { return true }
func (conn) Acquire(context.Context) (bool, error) { return true, nil }
func (conn) Unattended() bool                      { return false }
func (conn) Run(context.Context) error             { return nil }
func (conn) Detach(context.Context) error          { return nil }
func (conn) Release()                              {}
