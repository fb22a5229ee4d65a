package client

import (
	"context"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// blobs reads what a spec of the job names by digest.
func (j *Handle) blobs(ctx context.Context, stored *model.Spec) plan.BlobReader {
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

// addBlobs stores a job's new files, which must come before any spec that names them.
func (j *Handle) addBlobs(ctx context.Context, output storage.Output, blobs []storage.Blob) error {
	err := output.AddBlobs(ctx, j.ID, blobs)
	if err != nil {
		if state, inspectErr := output.Inspect(ctx); inspectErr == nil && state.Owner.GetJob() != j.ID {
			return errOwnerChanged
		}
	}
	return err
}

// revise makes an acquired job the planned one, and restarts it.
func (s *starter) revise(ctx context.Context, owner *Handle, stored *model.Spec, status *model.Status) (*Handle, error) {
	diff := s.planned.Revise(stored, status, s.options.Keep, owner.blobs(ctx, stored))
	if err := owner.addBlobs(ctx, s.output, s.planned.Blobs); err != nil {
		return nil, err
	}
	if err := owner.resume(ctx, status, diff.NextRevision, s.options); err != nil {
		return nil, err
	}
	owner.Action = Revised
	owner.Diff = diff
	return owner, nil
}

// PreviewRevision returns how Start would revise the output's job, or nil if it would not. It changes nothing.
func (c *Client) PreviewRevision(ctx context.Context, planned *plan.Planned, keep plan.Keep) (*plan.Diff, error) {
	// Start reports what is wrong with the output.
	state, _ := inspect(ctx, planned.Spec.Output)
	if state.Owner == nil || c.checkOwner(planned.Spec.Output, state.Owner) != nil {
		return nil, nil
	}
	job, err := c.byID(ctx, state.Owner.Job)
	if errors.Is(err, ErrNoJob) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer job.Close()
	stored, err := job.storedSpec(ctx)
	if err != nil {
		return nil, err
	}
	status := job.Latest
	stopped := !running(status) || status.Interrupted
	if !stopped || committing(status) || !sameDirectory(status.Output, planned.Spec.Output) {
		return nil, nil
	}
	if same, err := job.sameInput(ctx, stored, status, planned); !same {
		return nil, err
	}
	return planned.Revise(stored, status, keep, job.blobs(ctx, stored)), nil
}
