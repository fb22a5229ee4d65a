// Package remote is the client.Deployment of a cluster, and the admin's calls to one. A cluster runs every job that has
// not ended, whatever becomes of its client, so this package takes no locks and runs no tasks.
package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// tryTimeout keeps a frozen coordinator from using up all of a call's timeout.
const tryTimeout = 4 * time.Second

// A Cluster is a cluster as its clients see it.
type Cluster struct {
	file         *clusterfile.File
	coordinators *rpc.ClusterClient
	conn         conn
}

// Open reads a client's or an admin's cluster file. It connects to nothing until a call needs it.
func Open(path string) (*Cluster, error) {
	file, err := clusterfile.Load(path, pki.Client, pki.Admin)
	if err != nil {
		return nil, err
	}
	coordinators := rpc.NewClusterClient(file, nil)
	return &Cluster{file: file, coordinators: coordinators, conn: conn{service: coordinators}}, nil
}

// Expires is when the certificate in the cluster file expires.
func (c *Cluster) Expires() time.Time { return c.file.Calls.Expires }

// NewOwner implements client.Deployment.
func (c *Cluster) NewOwner(id string) *model.Owner {
	return &model.Owner{Format: model.SpecFormat, Job: id, Cluster: c.file.Cluster}
}

// CheckOwner implements client.Deployment.
func (c *Cluster) CheckOwner(owner *model.Owner) error {
	switch owner.Cluster {
	case c.file.Cluster:
		return nil
	case "":
		return fmt.Errorf("it was started without a cluster, on host %q; "+
			"resume it there, with neither --cluster nor SHEAF_CLUSTER", owner.Host)
	}
	return fmt.Errorf("its state is on cluster %q, and %s is for cluster %q; give the other's client file to --cluster",
		owner.Cluster, c.file.Path, c.file.Cluster)
}

// Create implements client.Deployment. It first checks that the cluster answers, so that one which is down or
// refuses this client is not left owning the output.
func (c *Cluster) Create(ctx context.Context, id string, _ *model.Spec) (client.Conn, error) {
	_, err := client.Call(ctx, c.conn, client.Service.Watch, &model.WatchRequest{Job: id})
	if err != nil && !errors.Is(err, client.ErrNoJob) {
		return nil, err
	}
	return c.Open(id), nil
}

// Open implements client.Deployment.
func (c *Cluster) Open(id string) client.Conn { return conn{c.conn.service, id} }

// List implements client.Deployment.
func (c *Cluster) List(ctx context.Context) (jobs []*model.Status, err error) {
	for request := new(model.ListJobsRequest); ; request.After = jobs[len(jobs)-1].Id {
		page, err := client.Call(ctx, c.conn, client.Service.ListJobs, request)
		if err != nil {
			return nil, err
		}
		if len(page.Jobs) == 0 {
			return jobs, nil
		}
		jobs = append(jobs, page.Jobs...)
	}
}

// A conn is a connection to the cluster's leader.
type conn struct {
	service client.Service
	// job is "" for calls that concern no one job.
	job string
}

func (c conn) Call(ctx context.Context, call func(context.Context, client.Service) error) error {
	bounded, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	err := call(bounded, c.service)
	if client.Unavailable(err) {
		return connect.NewError(connect.CodeUnavailable, fmt.Errorf("no leader answers: %s", rpc.Message(err)))
	}
	return err
}

func (conn) Timeouts() client.Timeouts {
	// A cluster's job survives any outage, so a wait has no limit.
	return client.Timeouts{
		Call:         client.RetryTimeout,
		OutageNotice: "The coordinators keep the job, and this command goes on when they are back.",
	}
}

// Acquire locks nothing. Two commands may both acquire a job that has ended, and the revision in Retry decides between them.
func (c conn) Acquire(ctx context.Context) (client.Acquisition, error) {
	response, err := client.Try(ctx, c, client.Service.Watch, &model.WatchRequest{Job: c.job})
	if connect.CodeOf(err) == connect.CodeNotFound {
		err = client.ErrNotYetSubmitted
	}
	status := response.GetStatus()
	return client.Acquisition{Status: status, Acquired: status.GetState() != model.State_STATE_RUNNING}, err
}

func (conn) Run(context.Context) error    { return nil }
func (conn) Detach(context.Context) error { return nil }
func (conn) Release()                     {}
