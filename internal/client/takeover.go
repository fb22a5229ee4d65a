package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// inherit goes on from an owner that is held, and so is not being run.
func (s *starter) inherit(ctx context.Context, owner *Handle, status *model.Status, stored *model.Spec) (*Handle, error) {
	var sameInput bool
	if !s.options.Fresh {
		var err error
		if sameInput, err = owner.sameInput(ctx, stored, status, s.planned); err != nil {
			return nil, err
		}
	}
	same := sameInput && s.planned.SameCode(stored)
	// It may have moved on while this command waited to hold it.
	holding, err := s.place.Inspect(ctx)
	switch {
	case err != nil:
		return nil, err
	case same && succeeded(status) && holding.Owner == nil && holding.Finished:
		owner.Action = Attached
		return owner, nil
	case holding.Owner.GetJob() != owner.ID:
		return nil, errChanged
	}
	resumable := same && !succeeded(status)
	// Once a job has begun to commit, a finished output is its own work.
	if !resumable || !committing(status) {
		if err := s.mayWrite(holding); err != nil {
			return nil, err
		}
	}
	if resumable {
		return s.resumeWhole(ctx, owner, stored, status)
	}
	if sameInput && !committing(status) {
		return s.revise(ctx, owner, stored, status)
	}
	// One that had ended is left alone: on a cluster it may have been retried since, and then it keeps the output.
	look := owner.Status
	if running(status) {
		look = owner.Cancel
	}
	if status, err = look(ctx); err != nil {
		return nil, err
	}
	if !running(status) {
		return s.submit(ctx, holding, s.replacing())
	}
	if !owner.conn.Unattended() {
		return nil, errChanged
	}
	// It is sealed: its result is whole, and perhaps half published. What is left runs none of the user's code.
	if err := owner.conn.Run(ctx); err != nil {
		return nil, err
	}
	if _, err := owner.Wait(ctx, func(*model.Status) {}); err != nil {
		return nil, err
	}
	return nil, errChanged
}

// resumeWhole goes on with a held job that is the planned one, but perhaps for its input's inodes and change times.
func (s *starter) resumeWhole(ctx context.Context, owner *Handle, stored *model.Spec, status *model.Status) (*Handle, error) {
	next := proto.CloneOf(s.planned.Spec)
	if committing(status) {
		next.Plan = stored.Plan // It reads no more input.
	}
	if next.Plan != stored.Plan {
		if err := owner.addBlobs(ctx, s.place, s.planned.Blobs); err != nil {
			return nil, err
		}
	}
	whole := &model.NextRevision{Spec: next, Keep: int32(len(stored.Stages)), MixedStages: status.MixedStages}
	if err := owner.resume(ctx, status, whole, s.options); err != nil {
		return nil, err
	}
	return owner, nil
}

// replacing is how a job comes about that takes the output from an unfinished one. Whoever asked for that needs no notice.
func (s *starter) replacing() Action {
	if s.options.Fresh {
		return Submitted
	}
	return Replaced
}
