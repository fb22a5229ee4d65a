package client

import (
	"context"
	"errors"
	"fmt"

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
	found, err := job.acquire(ctx)
	status := found.Status
	switch {
	case err != nil:
	case !found.Acquired:
		job.Action = Attached
	case succeeded(status):
		err = fmt.Errorf("job %s has already succeeded", job.ID)
	default:
		err = job.retry(ctx, status, options)
	}
	if errors.Is(err, errOwnerChanged) {
		err = fmt.Errorf("job %s cannot go on: another job has just taken %s", job.ID, status.Output)
	}
	if err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}

// retry resumes an acquired job with the code that it shipped. Its input, or a file or program that it did not ship,
// may have changed since. If a finished task depends on that, retry refuses: only the job's own command drops finished work.
func (j *Handle) retry(ctx context.Context, status *model.Status, options Options) error {
	if committing(status) || checkOwns(ctx, j.ID, status.Output) != nil {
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
	if !needsWalk(stored, now) {
		return j.resume(ctx, status, nil, options)
	}
	output, err := outputs.At(status.Output)
	if err != nil {
		return err
	}
	report, err := j.walkStopped(ctx, stored, status, now, output, plan.Rerun{})
	if err != nil {
		return fmt.Errorf("job %s cannot go on: %w", j.ID, err)
	}
	if report.Revision.DropsWinners() && len(report.Changed) > 0 {
		return fmt.Errorf("job %s has finished tasks from before a change of %s. "+
			"Undo that to keep them, or run the job's own command, which runs them again", j.ID, english.WordSeries(report.Changed, "and"))
	}
	err = j.revise(ctx, now, output, report, options)
	j.Action = Resumed
	return err
}

// acquire gets the right to restart the job, unless something else runs it.
func (j *Handle) acquire(ctx context.Context) (Acquisition, error) {
	found, err := Resend(ctx, j.conn.Timeouts().Call, func() (Acquisition, error) { return j.conn.Acquire(ctx) })
	if err == nil {
		j.Latest = found.Status
	}
	return found, err
}

// resume restarts an acquired job with the spec and policy of next, or unchanged if next is nil.
func (j *Handle) resume(ctx context.Context, status *model.Status, next *model.NextRevision, options Options) error {
	// After commit only clean-up is left, which may already have given the output up.
	if commitStage(status).GetDone() == 0 {
		if err := checkOwns(ctx, j.ID, status.Output); err != nil {
			return fmt.Errorf("job %s cannot go on: %w", j.ID, err)
		}
	}
	next, err := j.editPolicy(ctx, status, next, options.EditPolicy)
	if err != nil {
		return err
	}
	if running(status) && next != nil {
		stored, err := j.storedSpec(ctx)
		if err != nil {
			return err
		}
		// The spec can change only when a job that has ended is retried, so end an interrupted one first.
		if next.Alters(stored) || !proto.Equal(stored.Policy, next.Spec.Policy) {
			if _, err := j.Cancel(ctx); err != nil {
				return err
			}
		}
	}
	request := &model.RetryRequest{
		Job: j.ID, Revision: status.Revision, Policy: next.GetSpec().GetPolicy(), Next: next,
		InterruptedAt: status.InterruptedAt, Kept: j.Reuse.Kept(status),
	}
	if j.Reuse != nil {
		request.Changed = j.Reuse.Changed
	}
	response, err := Call(ctx, j.conn, Service.Retry, request)
	if connect.CodeOf(err) == connect.CodeAlreadyExists {
		return errOwnerChanged
	} else if err != nil {
		return err
	}
	j.Action = Resumed
	j.Latest = response.Status
	if err := j.stopIfDisplaced(ctx); err != nil {
		return err
	}
	return j.launch(ctx, options)
}

// storedSpec returns the job's current spec. The fingerprint in its owner record is that of its first revision.
func (j *Handle) storedSpec(ctx context.Context) (*model.Spec, error) {
	stored, err := j.Read(ctx, &model.ReadJobRequest{})
	return stored.GetSpec(), err
}

// hasSpec reports whether a job has this spec, leaving aside what cannot change its result.
func (j *Handle) hasSpec(ctx context.Context, spec *model.Spec) bool {
	stored, err := j.storedSpec(ctx)
	return err == nil && stored.SameJob(spec)
}

func (j *Handle) launch(ctx context.Context, options Options) error {
	if options.Detach {
		return j.conn.Detach(ctx)
	}
	return j.conn.Run(ctx)
}
