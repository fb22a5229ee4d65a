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

// A Site is one cluster.
type Site struct {
	file *clusterfile.File
	link link
}

// Open reads a client's or an admin's cluster file. It connects to nothing until a call needs it.
func Open(path string) (*Site, error) {
	file, err := clusterfile.Load(path, pki.Client, pki.Admin)
	if err != nil {
		return nil, err
	}
	return &Site{file, link{rpc.NewClusterClient(file, hclog.NewNullLogger())}}, nil
}

// Expires is when the certificate of its file does.
func (s *Site) Expires() time.Time { return s.file.Calls.Expires }

// Owner implements client.Site.
func (s *Site) Owner(id string) *model.Owner {
	return &model.Owner{Format: model.SpecFormat, Job: id, Cluster: s.file.Cluster}
}

// Reach implements client.Site.
func (s *Site) Reach(owner *model.Owner) error {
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
func (s *Site) Create(string) (client.Link, error) { return s.link, nil }

// Open implements client.Site.
func (s *Site) Open(string) client.Link { return s.link }

// List implements client.Site.
func (s *Site) List(ctx context.Context) (jobs []*model.Status, err error) {
	for request := new(model.ListJobsRequest); ; request.After = jobs[len(jobs)-1].Id {
		page, err := client.Call(ctx, s.link, client.Service.ListJobs, request)
		if err != nil {
			return nil, err
		}
		if len(page.Jobs) == 0 {
			return jobs, nil
		}
		jobs = append(jobs, page.Jobs...)
	}
}

// A link leads to every job of the cluster. There is nothing to lock, and nothing to do for a job to run.
type link struct{ coordinators *rpc.ClusterClient }

func (l link) Call(ctx context.Context, call func(context.Context, client.Service) error) error {
	bounded, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	err := call(bounded, l.coordinators)
	if client.Unavailable(err) {
		return connect.NewError(connect.CodeUnavailable, fmt.Errorf("no leader answers: %s", rpc.Message(err)))
	}
	return err
}

func (link) Autonomous() bool                   { return true }
func (link) Hold(context.Context) (bool, error) { return true, nil }
func (link) Unattended() bool                   { return false }
func (link) Work(context.Context) error         { return nil }
func (link) Detach(context.Context) error       { return nil }
func (link) Release()                           {}
