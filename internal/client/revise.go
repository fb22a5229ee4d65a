package client

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// needsWalk is false if a stopped job can go on as it is. An incremental one may rely on files that have been removed.
func needsWalk(stored *model.Spec, planned *plan.Planned) bool {
	return stored.Incremental || !stored.SameJob(planned.Spec)
}

// walkStopped finds what the planned job can reuse of an acquired one that is not committing.
func (j *Handle) walkStopped(ctx context.Context, stored *model.Spec, status *model.Status, planned *plan.Planned,
	output storage.Output, rerun plan.Rerun,
) (*reuse.Report, error) {
	job, err := j.records(ctx, stored, status)
	if err != nil {
		return nil, err
	}
	return walk(ctx, planned, output, job, rerun)
}

// revise makes an acquired job the planned one, and restarts it.
func (j *Handle) revise(ctx context.Context, planned *plan.Planned, output storage.Output, report *reuse.Report, options Options) error {
	if err := planned.SetKnown(report.Known()); err != nil {
		return err
	}
	if err := j.addBlobs(ctx, output, planned.Blobs); err != nil {
		return err
	}
	j.Reuse = report
	if err := j.resume(ctx, report.Revision.From, report.Revision.NextRevision, options); err != nil {
		return err
	}
	if !report.SameJob || len(report.Changed) > 0 {
		j.Action = Revised
	}
	return nil
}

// addBlobs stores a job's new files, which must come before any spec that names them.
func (j *Handle) addBlobs(ctx context.Context, output storage.Output, blobs []storage.Blob) error {
	err := output.AddBlobs(ctx, j.ID, blobs)
	if err != nil {
		state, inspectErr := output.Inspect(ctx)
		if inspectErr == nil && state.Owner.GetJob() != j.ID {
			return errOwnerChanged
		}
	}
	return err
}
