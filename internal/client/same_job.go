package client

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var errOtherRecords = errors.New("a finished task read other records")

// sameInput reports whether a job's finished tasks read what those of the planned job would. If its files differ only in
// their inodes or change times, that takes reading them again.
func (j *Handle) sameInput(ctx context.Context, stored *model.Spec, status *model.Status, planned *plan.Planned) (bool, error) {
	switch {
	case stored.Plan == planned.Spec.Plan:
		return true, nil
	case stored.Migrated().Splits != planned.Spec.Splits:
		return false, nil
	case stored.Format != planned.Spec.Format:
		return true, nil // None of its tasks is kept.
	}
	was := new(model.Plan)
	if j.blobs(ctx, stored).Decode(stored.Plan, was) != nil {
		was = nil // A job that has succeeded has no plan any more, so any file may be the one that differs.
	}
	for i, stage := range stored.Stages {
		if !stored.ReadsInput(stage) {
			continue
		}
		winners, err := j.winners(ctx, int32(i), stage.Tasks)
		if err != nil {
			return false, err
		}
		if int64(len(winners)) < status.Stages[i].Done {
			return false, nil // The store was short of space, and has dropped their records.
		}
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for _, winner := range winners {
			group.Go(func() error {
				if !planned.SameRecords(groupCtx, stored, was, winner) {
					return errOtherRecords
				}
				return nil
			})
		}
		if group.Wait() != nil {
			return false, ctx.Err()
		}
	}
	return true, nil
}

// winners returns a stage's winners. It includes those whose files are lost, since later stages may have been made from them.
func (j *Handle) winners(ctx context.Context, stage, tasks int32) ([]*model.Outcome, error) {
	var winners []*model.Outcome
	for outcome, err := range j.Outcomes(ctx, stage, 0, tasks) {
		if err != nil {
			return nil, err
		}
		if outcome.Problem == nil {
			winners = append(winners, outcome)
		}
	}
	return winners, nil
}

// isPlanned reports whether a job is the planned one, leaving aside what cannot change its result.
func (j *Handle) isPlanned(ctx context.Context, stored *model.Spec, status *model.Status, planned *plan.Planned) (bool, error) {
	if !planned.SameCode(stored) {
		return false, nil
	}
	return j.sameInput(ctx, stored, status, planned)
}
