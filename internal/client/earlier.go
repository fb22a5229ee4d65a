package client

import (
	"context"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// This file gathers what earlier runs have left, for package reuse to judge.

// errForgotten means that the store was short of space, or a week has passed, and a job's winners have been deleted.
var errForgotten = errors.New("the records of its tasks have been deleted")

// walk finds what the planned job can reuse of an output, and of a job that has it. job may be nil.
func walk(ctx context.Context, planned *plan.Planned, output storage.Output, job *reuse.Job, rerun plan.Rerun) (_ *reuse.Report, err error) {
	earlier := reuse.Earlier{Job: job}
	if planned.Spec.Incremental && !rerun.Fresh {
		if earlier.Index, err = output.ReadIndex(ctx); err != nil {
			return nil, err
		}
	}
	if earlier.Index != nil || job != nil && job.Spec.Incremental {
		if earlier.Published, err = output.Published(ctx); err != nil {
			return nil, err
		}
	}
	return reuse.Walk(ctx, planned, earlier, rerun.Keep)
}

// isPlanned reports whether a job is the planned one, leaving aside what cannot change its result. If its files differ
// only in their inodes or change times, that takes reading again what its finished tasks have read.
func (j *Handle) isPlanned(ctx context.Context, stored *model.Spec, status *model.Status, planned *plan.Planned) (bool, error) {
	if stored.SameJob(planned.Spec) {
		return true, nil
	}
	job, err := j.records(ctx, stored, status)
	if err != nil {
		return false, storage.Ignore(err, errForgotten)
	}
	report, err := reuse.Walk(ctx, planned, reuse.Earlier{Job: job}, plan.Keep{})
	return err == nil && report.SameJob, err
}

// records reads the winners of the stages that run code.
func (j *Handle) records(ctx context.Context, stored *model.Spec, status *model.Status) (*reuse.Job, error) {
	job := &reuse.Job{Spec: stored, Status: status, Read: j.blobs(ctx, stored)}
	if len(status.Stages) != len(stored.Stages) {
		return nil, errOwnerChanged // It has been revised between the two reads.
	}
	for i, stage := range stored.Stages[:stored.CodeStages()] {
		winners, err := j.winners(ctx, int32(i), stage.Tasks)
		if err != nil {
			return nil, err
		}
		if !running(status) && int64(len(winners)) < status.Stages[i].Done {
			return nil, errForgotten
		}
		byTask := make([]*model.Outcome, stage.Tasks)
		for _, winner := range winners {
			byTask[winner.Claim.Task] = winner
		}
		job.Winners = append(job.Winners, byTask)
	}
	return job, nil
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

// blobs reads what a spec of the job names by digest.
func (j *Handle) blobs(ctx context.Context, stored *model.Spec) recipe.BlobReader {
	return func(digest string) ([]byte, error) {
		backend, err := outputs.Attach(ctx, stored, j.ID)
		if err != nil {
			return nil, err
		}
		blob, err := backend.OpenBlob(ctx, digest)
		if err != nil {
			return nil, err
		}
		defer blob.Close()
		return io.ReadAll(blob)
	}
}
