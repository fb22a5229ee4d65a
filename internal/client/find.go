package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// Find returns the job that has this id, or else the last one that had this output.
func (c *Client) Find(ctx context.Context, name string) (*Handle, error) {
	if job, err := c.known(ctx, name); !errors.Is(err, ErrNoJob) {
		return job, err
	}
	output, err := storage.Locate(name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoJob, err)
	}
	// A directory that has since gained other files is still some job's output.
	if holding, err := inspect(ctx, output); err == nil && holding.Owner != nil {
		if err := c.reach(output, holding.Owner); err != nil {
			return nil, err
		}
		if job, err := c.known(ctx, holding.Owner.Job); !errors.Is(err, ErrNoJob) {
			return job, err
		}
	}
	switch last, err := c.lastAt(ctx, output); {
	case err != nil:
		return nil, err
	case last != nil:
		return c.known(ctx, last.Id)
	}
	return nil, fmt.Errorf("%w: %q is neither the id nor the output of a job that `sheaf jobs` lists", ErrNoJob, name)
}

// lastAt returns the listing of the last job that had this output, or nil.
func (c *Client) lastAt(ctx context.Context, output string) (*model.Status, error) {
	jobs, err := c.deployment.List(ctx)
	for _, status := range slices.Backward(jobs) {
		if sameDirectory(status.Output, output) {
			return status, nil
		}
	}
	return nil, err
}

// known returns the job with this id, once the site has answered for it.
func (c *Client) known(ctx context.Context, id string) (*Handle, error) {
	if !ValidID(id) {
		return nil, ErrNoJob
	}
	job := c.open(id)
	if _, err := job.Status(ctx); err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}

// reach fails if this site cannot speak for the output's owner.
func (c *Client) reach(output string, owner *model.Owner) error {
	err := errors.New("that is not a job's id")
	if ValidID(owner.Job) {
		err = c.deployment.CheckOwner(owner)
	}
	if err != nil {
		return fmt.Errorf("output %s is taken by job %q: %w.\nIf that job is gone for good, remove %s",
			output, owner.Job, err, output+"/_sheaf")
	}
	return nil
}

func sameDirectory(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
