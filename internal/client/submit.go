package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

const (
	// submitGrace is how long another command has to submit a job after it has taken the output for it.
	// It covers a Submit that is sent again after a change of leader.
	submitGrace     = 5 * time.Second
	submitPollEvery = 20 * time.Millisecond
)

// submit takes the output for a new job, from its owner if it has one.
func (s *starter) submit(ctx context.Context, state storage.OutputState, action Action) (*Handle, error) {
	if err := s.options.MayWrite(s.path, state); err != nil {
		return nil, err
	}
	report, err := s.walkOutput(ctx)
	if err != nil {
		return nil, err
	}
	if job := s.skipIfNothingNew(ctx, report, state); job != nil {
		return job, nil
	}
	if err := s.planned.SetKnown(report.Known()); err != nil {
		return nil, err
	}
	id := newID(time.Now())
	conn, err := s.deployment.Create(ctx, id, s.planned.Spec)
	if err != nil {
		return nil, err
	}
	job := &Handle{ID: id, Action: action, Reuse: report, conn: conn}
	err = s.take(ctx, job, state.Owner.GetJob())
	if err == nil {
		err = job.launch(ctx, s.options)
	}
	if err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}

// walkOutput finds what a new job can reuse of the output. It returns nil unless the job is incremental.
func (s *starter) walkOutput(ctx context.Context) (*reuse.Report, error) {
	if !s.planned.Spec.Incremental {
		return nil, nil
	}
	return walk(ctx, s.planned, s.output, nil, s.options.Rerun)
}

// take writes the owner record and the blobs, and then submits the job. replace is the id of the owner, or "".
func (s *starter) take(ctx context.Context, job *Handle, replace string) error {
	record := s.deployment.NewOwner(job.ID)
	record.Fingerprint = s.planned.Fingerprint
	err := s.output.Take(ctx, record, replace, s.planned.Blobs)
	if errors.Is(err, storage.ErrTaken) {
		return errOwnerChanged
	}
	if err != nil {
		return err
	}
	err = s.recheckMayWrite(ctx, job.ID)
	if err == nil {
		err = s.send(ctx, job)
	}
	// A Submit that got no answer may have landed, so its job keeps the output.
	if err != nil && ctx.Err() == nil && !Unavailable(err) && job.Latest == nil {
		err = errors.Join(err, s.output.Release(ctx, job.ID))
	}
	return err
}

// recheckMayWrite refuses a result that another job has finished between this command's Inspect and its Take.
func (s *starter) recheckMayWrite(ctx context.Context, id string) error {
	state, err := s.output.Inspect(ctx)
	if err != nil {
		return err
	}
	refusal := s.options.MayWrite(s.path, state)
	if refusal == nil {
		return nil
	}
	// If attempts have run under this id, an identical command has submitted the job, and the result is its own.
	untouched, err := s.output.Untouched(ctx, id)
	if untouched {
		return refusal
	}
	return err
}

// send submits a job that has taken the output.
func (s *starter) send(ctx context.Context, job *Handle) error {
	response, err := Call(ctx, job.conn, Service.Submit, &model.SubmitRequest{Job: job.ID, Spec: s.planned.Spec})
	if Unavailable(err) {
		return fmt.Errorf("%w\nJob %s may have been submitted. The same command attaches to it, or else starts it.", err, job.ID) //nolint:revive,staticcheck // it is read, not wrapped
	}
	if err != nil {
		return err
	}
	job.Latest = response.Status
	if !sameDirectory(response.Status.Output, s.path) {
		return errOwnerChanged // The owner record is a copy, and the job was submitted for the original.
	}
	return job.stopIfDisplaced(ctx)
}

// sendFor submits the planned job under the id with which an identical command has taken the output.
func (s *starter) sendFor(ctx context.Context, owner *Handle) (err error) {
	if owner.Reuse, err = s.walkOutput(ctx); err != nil {
		return err
	}
	if err := s.planned.SetKnown(owner.Reuse.Known()); err != nil {
		return err
	}
	if owner.Reuse != nil { // That command may have found other results.
		if err := owner.addBlobs(ctx, s.output, s.planned.Blobs); err != nil {
			return err
		}
	}
	return s.send(ctx, owner)
}

// awaitSubmit deals with an owner that has not been submitted. A command takes the output first and submits second,
// so the Submit may be on its way, or that command may have died.
func (s *starter) awaitSubmit(ctx context.Context, state storage.OutputState, owner *Handle, action Action) (*Handle, error) {
	// The same job is submitted under the owner's id, so there is one job whichever Submit lands first.
	// An id that has run tasks before, and was forgotten since, must never be used again.
	untouched, err := s.output.Untouched(ctx, owner.ID)
	if err != nil {
		return nil, err
	}
	if action == Submitted && s.options.MayWrite(s.path, state) == nil && untouched {
		if err := s.sendFor(ctx, owner); err != nil {
			return nil, err
		}
		owner.Action = Submitted
		return owner, nil
	}
	for deadline := time.Now().Add(submitGrace); time.Now().Before(deadline); {
		time.Sleep(submitPollEvery)
		_, err := owner.Status(ctx)
		switch {
		case err != nil && !errors.Is(err, ErrNoJob):
			return nil, err
		case err == nil || s.output.Owned(ctx, owner.ID) != nil:
			return nil, errOwnerChanged
		}
	}
	return s.submit(ctx, state, action)
}

// stopIfDisplaced cancels a job that lost its output while it was being submitted or retried. Its attempts can no
// longer write there, so it would only waste slots.
func (j *Handle) stopIfDisplaced(ctx context.Context) error {
	if checkOwns(ctx, j.ID, j.Latest.Output) == nil {
		return nil
	}
	// A job that has given the output up itself is sealed, and cannot be cancelled.
	status, err := j.Cancel(ctx)
	if err != nil || committing(status) {
		return err
	}
	return errOwnerChanged
}
