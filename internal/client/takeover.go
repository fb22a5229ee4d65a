package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// takeOver resumes, revises or replaces an owner that is acquired, and so is not being run.
func (s *starter) takeOver(ctx context.Context, owner *Handle, status *model.Status, stored *model.Spec) (*Handle, error) {
	var sameInput bool
	if !s.options.Fresh {
		var err error
		if sameInput, err = owner.sameInput(ctx, stored, status, s.planned); err != nil {
			return nil, err
		}
	}
	same := sameInput && s.planned.SameCode(stored)
	// The owner may have finished or been replaced while this command waited to acquire it.
	state, err := s.output.Inspect(ctx)
	switch {
	case err != nil:
		return nil, err
	case same && succeeded(status) && state.Owner == nil && state.Finished:
		owner.Action = Attached
		return owner, nil
	case state.Owner.GetJob() != owner.ID:
		return nil, errOwnerChanged
	}
	resumable := same && !succeeded(status)
	// Once a job has begun to commit, a finished output is its own work.
	if !resumable || !committing(status) {
		if err := s.options.MayWrite(s.path, state); err != nil {
			return nil, err
		}
	}
	if resumable {
		return s.resumeSame(ctx, owner, stored, status)
	}
	if sameInput && !committing(status) {
		return s.revise(ctx, owner, stored, status)
	}
	return s.replace(ctx, owner, status, state)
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

// resumeSame resumes an acquired job that is the planned one. Only its input's inodes and change times may differ.
func (s *starter) resumeSame(ctx context.Context, owner *Handle, stored *model.Spec, status *model.Status) (*Handle, error) {
	next := proto.CloneOf(s.planned.Spec)
	if committing(status) {
		next.Plan = stored.Plan // It reads no more input.
	}
	if next.Plan != stored.Plan {
		if err := owner.addBlobs(ctx, s.output, s.planned.Blobs); err != nil {
			return nil, err
		}
	}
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
