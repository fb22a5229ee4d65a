// Package client starts, finds and follows jobs. Above all it decides what a command does when another job already
// owns its output: attach to that job, resume it, revise it, replace it, or refuse. Package reuse tells it which
// tasks need not run again.
//
// It never knows whether jobs run on this machine or on a cluster. Packages local and remote implement Deployment and
// Conn, and hold every difference between the two.
package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

var (
	// ErrNoJob means that the deployment does not know the job: it was never submitted, or its state has been deleted.
	ErrNoJob = errors.New("no such job")
	// ErrNotYetSubmitted is an ErrNoJob for a job that another command may be about to submit.
	ErrNotYetSubmitted = fmt.Errorf("%w", ErrNoJob)
	// ErrInterrupted means that the job has not ended, and that nothing runs it.
	ErrInterrupted = errors.New("the job was interrupted")
)

// A NotAnsweringError means that a process holds the job but does not run, as when it is suspended.
type NotAnsweringError struct {
	// Last is what the process last said of the job, with NotAnswering and Waiting set.
	Last *model.Status
}

func (e *NotAnsweringError) Error() string {
	return fmt.Sprintf("job %s is not answering: %s", e.Last.Id, e.Last.Waiting)
}

// A Deployment is where jobs run and their state is kept: this machine, or a cluster. It is given only valid ids.
type Deployment interface {
	// Target says where a request's tasks would run.
	Target(context.Context, plan.Request) (plan.Target, error)
	// NewOwner returns the owner record of a job of this deployment, without its fingerprint.
	NewOwner(id string) *model.Owner
	// CheckOwner returns nil if the owner's state is in this deployment or is known to be gone.
	// Otherwise its error says where the state is, and how to get there.
	CheckOwner(*model.Owner) error
	// Create returns an acquired connection for a job that is about to be submitted with this spec.
	Create(ctx context.Context, id string, spec *model.Spec) (Conn, error)
	// Open returns a connection to a job that may not exist.
	Open(id string) Conn
	// List returns every job, oldest first.
	List(context.Context) ([]*model.Status, error)
}

// Service is a coordinator, in this process or in another.
type Service = modelconnect.CoordinatorServiceClient

// A Conn is a connection to one job's coordinator.
type Conn interface {
	// Call makes one try at a call. Watch sets Status.Interrupted for a job that has not ended and that nothing runs.
	Call(context.Context, func(context.Context, Service) error) error
	Timeouts() Timeouts
	// Acquire makes one try to get the right to restart the job. As far as the deployment can, it keeps other
	// processes from running the job until Run, Detach or Release.
	Acquire(context.Context) (Acquisition, error)
	// Run has an acquired job run, at least until Release.
	Run(context.Context) error
	// Detach has an acquired job run without this process.
	Detach(context.Context) error
	// Release gives up the connection's locks, and stops any tasks that it runs. A later call connects again.
	Release()
}

// Timeouts say how long calls are sent again while no coordinator is available.
type Timeouts struct {
	// Wait is for the calls that wait for a job's end, and Call is for all others. Zero means no limit.
	Call, Wait time.Duration
	// OutageNotice, unless it is "", is shown to the user who waits through an outage.
	OutageNotice string
}

// An Acquisition is what Acquire found.
type Acquisition struct {
	Status *model.Status
	// Acquired is false if something else runs the job.
	Acquired bool
	// JustFailed says that the job's last process had died, and that the job failed for that reason only now, when its
	// state was opened. Nobody has reported that failure yet.
	JustFailed bool
}

// A Client starts and finds the jobs of one deployment.
type Client struct{ deployment Deployment }

func New(deployment Deployment) *Client { return &Client{deployment} }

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
