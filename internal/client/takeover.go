package client

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// takeOver resumes, revises or replaces an owner that is acquired, and so is not being run.
func (s *starter) takeOver(ctx context.Context, owner *Handle, status *model.Status, stored *model.Spec) (*Handle, error) {
	// A job that has begun to commit can no longer be revised, so all that matters is whether it is the planned one.
	var same bool
	if !s.options.Fresh && committing(status) {
		var err error
		if same, err = owner.isPlanned(ctx, stored, status, s.planned); err != nil {
			return nil, err
		}
	}
	// The owner may have finished or been replaced while this command waited to acquire it.
	state, err := s.output.Inspect(ctx)
	switch {
	case err != nil:
		return nil, err
	case s.planned.Spec.Incremental && !s.options.Fresh && committing(status) && !succeeded(status) && state.Owner.GetJob() == owner.ID:
		return s.finishCommit(ctx, owner, status, same)
	case same && succeeded(status) && state.Owner == nil && state.Finished:
		owner.Action = Attached
		return owner, nil
	case state.Owner.GetJob() != owner.ID:
		return nil, errOwnerChanged
	case same && !succeeded(status): // A finished output is then its own work.
		return s.resumeAsItIs(ctx, owner, stored, status)
	}
	if err := s.options.MayWrite(s.path, state); err != nil {
		return nil, err
	}
	switch {
	case s.options.Fresh || committing(status):
		return s.replace(ctx, owner, status, state)
	case !needsWalk(stored, s.planned):
		return s.resumeAsItIs(ctx, owner, stored, status)
	}
	report, err := owner.walkStopped(ctx, stored, status, s.planned, s.output, s.options.Rerun)
	if errors.Is(err, errForgotten) {
		return s.replace(ctx, owner, status, state)
	}
	if err == nil {
		err = owner.revise(ctx, s.planned, s.output, report, s.options)
	}
	if err != nil {
		return nil, err
	}
	return owner, nil
}

// finishCommit has a sealed owner publish, which runs none of the user's code, and then decides again. Even if that is the
// planned job, its success is not this command's: a file that it leaves in place may have changed since its check.
func (s *starter) finishCommit(ctx context.Context, owner *Handle, status *model.Status, same bool) (*Handle, error) {
	ended, err := owner.finish(ctx, status)
	switch {
	case err != nil:
		return nil, err
	case succeeded(ended):
		return nil, errOwnerChanged
	case same && ended.Cause.GetProblem().GetClass() != model.Problem_CLASS_PERMANENT:
		return owner, nil // A later try may succeed, and a new job would do its work again.
	}
	state, err := s.output.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if state.Owner.GetJob() != owner.ID {
		return nil, errOwnerChanged
	}
	return s.submit(ctx, state, Replaced)
}

// finish resumes an acquired job, and waits for its end.
func (j *Handle) finish(ctx context.Context, status *model.Status) (*model.Status, error) {
	if err := j.resume(ctx, status, nil, Options{}); err != nil {
		return nil, err
	}
	return j.Wait(ctx, func(*model.Status) {})
}

// replace makes sure that an acquired owner has ended, and gives its output to a new job.
func (s *starter) replace(ctx context.Context, owner *Handle, status *model.Status, state storage.OutputState) (*Handle, error) {
	// An owner that had ended is not cancelled: another command may have retried it since, and then it keeps the output.
	refresh := owner.Status
	if status.Interrupted {
		refresh = owner.Cancel
	}
	now, err := refresh(ctx)
	switch {
	case err != nil:
		return nil, err
	case !running(now):
		return s.submit(ctx, state, s.replaceAction())
	case !status.Interrupted:
		return nil, errOwnerChanged
	}
	// The owner is sealed, so it could not be cancelled. Its result is complete and perhaps half published. Let it
	// finish, which runs none of the user's code, and then decide again.
	if err := owner.conn.Run(ctx); err != nil {
		return nil, err
	}
	if _, err := owner.Wait(ctx, func(*model.Status) {}); err != nil {
		return nil, err
	}
	return nil, errOwnerChanged
}

// resumeAsItIs resumes an acquired job that is the planned one, with the planned policy.
func (s *starter) resumeAsItIs(ctx context.Context, owner *Handle, stored *model.Spec, status *model.Status) (*Handle, error) {
	next := proto.CloneOf(stored)
	next.Policy = s.planned.Spec.Policy
	keepAll := &model.NextRevision{Spec: next, Keep: int32(len(stored.Stages)), MixedStages: status.MixedStages}
	if err := owner.resume(ctx, status, keepAll, s.options); err != nil {
		return nil, err
	}
	return owner, nil
}

// replaceAction is the Action of a job that takes the output from an unfinished one. With --fresh, the user needs no notice.
func (s *starter) replaceAction() Action {
	if s.options.Fresh {
		return Submitted
	}
	return Replaced
}
