package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// editPolicy returns next with its policy edited. As for resume, nil stands for the job as it is.
func (j *Handle) editPolicy(ctx context.Context, status *model.Status, next *model.NextRevision, edit func(*model.Spec) error) (*model.NextRevision, error) {
	if edit == nil {
		return next, nil
	}
	if next != nil {
		return next, edit(next.Spec)
	}
	stored, err := j.storedSpec(ctx)
	if err != nil {
		return nil, err
	}
	edited := proto.CloneOf(stored)
	if err := edit(edited); err != nil || proto.Equal(edited.Policy, stored.Policy) {
		return nil, err
	}
	return &model.NextRevision{Spec: edited, Keep: int32(len(edited.Stages)), MixedStages: status.MixedStages}, nil
}
