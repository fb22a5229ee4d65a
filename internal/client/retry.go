package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"connectrpc.com/connect"
	"github.com/dustin/go-humanize/english"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// Retry goes on with a failed, cancelled or interrupted job, or attaches to one that is being run.
func (c *Client) Retry(ctx context.Context, name string, options Options) (*Handle, error) {
	job, err := c.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	status, held, err := job.acquire(ctx)
	switch {
	case err != nil:
	case !held:
		job.Action = Attached
	case succeeded(status):
		err = fmt.Errorf("job %s has already succeeded", job.ID)
	default:
		err = job.retry(ctx, status, options)
	}
	if errors.Is(err, errChanged) {
		err = fmt.Errorf("job %s cannot go on: another job has just taken %s", job.ID, status.Output)
	}
	if err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}

// retry resumes a held job with the code that it shipped. What it did not ship may have changed since: it then goes on
// only if no finished task depends on that, since to drop finished work is for the job's own command.
func (j *Handle) retry(ctx context.Context, status *model.Status, options Options) error {
	if committing(status) || owns(ctx, j.ID, status.Output) != nil {
		return j.resume(ctx, status, nil, options)
	}
	stored, err := j.storedSpec(ctx)
	if err != nil {
		return err
	}
	j.OldFormat = stored.Format < model.SpecFormat
	now, err := plan.Replan(stored, j.blobs(ctx, stored))
	if err != nil {
		return fmt.Errorf("job %s cannot go on: %w", j.ID, err)
	}
	if now.Spec.SameJob(stored) {
		return j.resume(ctx, status, nil, options)
	}
	sameInput, err := j.sameInput(ctx, stored, status, now)
	if err != nil {
		return err
	}
	r := now.Revise(stored, status, plan.Keep{}, j.blobs(ctx, stored))
	if !sameInput {
		r.Changed, r.Keep = append(r.Changed, "its input"), 0
	}
	if slices.ContainsFunc(status.Stages[r.Keep:], func(stage *model.StageStatus) bool { return stage.Done > 0 }) {
		return fmt.Errorf("job %s has finished tasks from before a change of %s. "+
			"Undo that to keep them, or run the job's own command, which runs them again", j.ID, english.WordSeries(r.Changed, "and"))
	}
	place, err := outputs.At(status.Output)
	if err != nil {
		return err
	}
	if err := j.addBlobs(ctx, place, now.Blobs); err != nil {
		return err
	}
	return j.resume(ctx, status, r.NextRevision, options)
}

// acquire returns the job's status, and whether this process now decides if the job goes on.
func (j *Handle) acquire(ctx context.Context) (status *model.Status, held bool, err error) {
	held, err = Resend(ctx, patience(j.conn), func() (bool, error) { return j.conn.Acquire(ctx) })
	if err == nil {
		status, err = j.Status(ctx)
	}
	// Whatever ran it may have died between the two. And a cluster runs every job that has not ended.
	return status, j.conn.Unattended() || held && !running(status), err
}

// resume sets a held job going again: as next, with the policy of that spec, or as it is if next is nil.
func (j *Handle) resume(ctx context.Context, status *model.Status, next *model.NextRevision, options Options) error {
	// After commit only clean-up is left, which may already have given the output up.
	if commitStage(status).GetDone() == 0 {
		if err := owns(ctx, j.ID, status.Output); err != nil {
			return fmt.Errorf("job %s cannot go on: %w", j.ID, err)
		}
	}
	if running(status) && next != nil {
		stored, err := j.storedSpec(ctx)
		if err != nil {
			return err
		}
		// Only a new revision can have a new spec.
		if !stored.SameJob(next.Spec) || !proto.Equal(stored.Policy, next.Spec.Policy) {
			if _, err := j.Cancel(ctx); err != nil {
				return err
			}
		}
	}
	response, err := Call(ctx, j.conn, Service.Retry,
		&model.RetryRequest{Job: j.ID, Revision: status.Revision, Policy: next.GetSpec().GetPolicy(), Next: next})
	if connect.CodeOf(err) == connect.CodeAlreadyExists {
		return errChanged
	} else if err != nil {
		return err
	}
	j.Action, j.Latest = Resumed, response.Status
	if err := j.stopIfDisplaced(ctx); err != nil {
		return err
	}
	return j.launch(ctx, options)
}

// storedSpec says what the job is now. The mark on its output says only what it began as.
func (j *Handle) storedSpec(ctx context.Context) (*model.Spec, error) {
	stored, err := Call(ctx, j.conn, Service.ReadJob, &model.ReadJobRequest{Job: j.ID})
	return stored.GetSpec(), err
}

// runs reports whether a job has this spec, leaving aside what cannot change its result.
func (j *Handle) runs(ctx context.Context, spec *model.Spec) bool {
	stored, err := j.storedSpec(ctx)
	return err == nil && stored.SameJob(spec)
}

func (j *Handle) launch(ctx context.Context, options Options) error {
	if options.Detach {
		return j.conn.Detach(ctx)
	}
	return j.conn.Run(ctx)
}
