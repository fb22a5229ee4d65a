// Package client starts, finds and follows jobs, wherever they run. It decides what a command does
// with an output that another job has taken.
package client

import (
	"context"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

var (
	// ErrNoJob means that the site does not know the job: it was never submitted, or it has been collected.
	ErrNoJob = errors.New("no such job")
	// ErrInterrupted means that the job has not ended, and that nothing runs it.
	ErrInterrupted = errors.New("the job was interrupted")
)

// A Deployment is where jobs run and are remembered: this machine, or a cluster. It is given only valid ids.
type Deployment interface {
	// NewOwner returns the mark of a job at this site, without its fingerprint.
	NewOwner(id string) *model.Owner
	// CheckOwner returns nil if the owner's state is at this site or is known to be gone.
	// Otherwise its error says where the state is, and how to get there.
	CheckOwner(*model.Owner) error
	// Create returns a link that holds a job which is about to be submitted.
	Create(id string) (Conn, error)
	// Open returns a link to a job that may not exist.
	Open(id string) Conn
	// Target says where a request's tasks would run.
	Target(context.Context, plan.Request) (plan.Target, error)
	// List returns every job, oldest first.
	List(context.Context) ([]*model.Status, error)
}

// Service is a coordinator, in this process or in another.
type Service = modelconnect.CoordinatorServiceClient

// A Conn leads to one job's coordinator.
type Conn interface {
	// Call makes one try at a call.
	Call(context.Context, func(context.Context, Service) error) error
	// Autonomous reports whether the site runs the job by itself, as a cluster does. Then nothing locks the job,
	// and it outlives both this process and an outage.
	Autonomous() bool
	// Acquire reports false if another process runs the job. Otherwise it keeps others from running it, as far
	// as the site can, until Work, Detach or Release.
	Acquire(context.Context) (bool, error)
	// Unattended reports whether, as of the last call, nothing was there to run the job.
	Unattended() bool
	// Run has a held job run, at least until Release.
	Run(context.Context) error
	// Detach has a held job run without this process.
	Detach(context.Context) error
	// Release gives up all that the link has. A later call connects again.
	Release()
}

// A Client starts and finds the jobs of one site.
type Client struct{ deployment Deployment }

// New returns a client of the site.
func New(site Deployment) *Client { return &Client{site} }

// Plan plans a job for this deployment. It starts nothing.
func (c *Client) Plan(ctx context.Context, request plan.Request) (*plan.Planned, error) {
	target, err := c.deployment.Target(ctx, request)
	if err != nil {
		return nil, err
	}
	return plan.Make(ctx, request, target)
}

// List returns every job, oldest first.
func (c *Client) List(ctx context.Context) ([]*model.Status, error) { return c.deployment.List(ctx) }

func (c *Client) open(id string) *Handle {
	return &Handle{ID: id, Action: Found, conn: c.deployment.Open(id)}
}
