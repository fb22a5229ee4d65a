package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// Find returns the job that has this id, or else the last one that had this output.
func (c *Client) Find(ctx context.Context, name string) (*Handle, error) {
	if job, err := c.byID(ctx, name); !errors.Is(err, ErrNoJob) {
		return job, err
	}
	output, err := storage.Locate(name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoJob, err)
	}
	// If the directory has gained other files, inspect fails. The list of jobs may still name it.
	if state, err := inspect(ctx, output); err == nil && state.Owner != nil {
		if err := c.checkOwner(output, state.Owner); err != nil {
			return nil, err
		}
		if job, err := c.byID(ctx, state.Owner.Job); !errors.Is(err, ErrNoJob) {
			return job, err
		}
	}
	last, err := c.lastAt(ctx, output)
	if err != nil {
		return nil, err
	}
	if last != nil {
		return c.byID(ctx, last.Id)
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

// byID returns the job with this id, and its status in Latest.
func (c *Client) byID(ctx context.Context, id string) (*Handle, error) {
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

// checkOwner fails if the output's owner belongs to another deployment.
func (c *Client) checkOwner(output string, owner *model.Owner) error {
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

func inspect(ctx context.Context, name string) (storage.OutputState, error) {
	output, err := outputs.At(name)
	if err != nil {
		return storage.OutputState{}, err
	}
	return output.Inspect(ctx)
}

// checkOwns returns nil while a job owns an output.
func checkOwns(ctx context.Context, job, name string) error {
	output, err := outputs.At(name)
	if err != nil {
		return err
	}
	return output.Owned(ctx, job)
}

// ownerTimeout keeps storage that does not answer from holding up a job's status.
const ownerTimeout = 2 * time.Second

// LostOutput reports whether a job that failed or was cancelled has no files in its output, as seen from this machine.
// Another job has then taken the output, or it was removed, and the job cannot go on.
func LostOutput(ctx context.Context, status *model.Status) bool {
	if running(status) || succeeded(status) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, ownerTimeout)
	defer cancel()
	return checkOwns(ctx, status.Id, status.Output) != nil && ctx.Err() == nil
}
