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

// committing reports whether a job has begun to publish its output. From then on its spec cannot change.
func committing(status *model.Status) bool { return commitStage(status).GetAttempts() > 0 }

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
func (j *Handle) addBlobs(ctx context.Context, place storage.Output, blobs []storage.Blob) error {
	err := place.AddBlobs(ctx, j.ID, blobs)
	if err != nil {
		if holding, unseen := place.Inspect(ctx); unseen == nil && holding.Owner.GetJob() != j.ID {
			return errChanged
		}
	}
	return err
}

// revise makes a held job the planned one, and sets it going.
func (s *starter) revise(ctx context.Context, owner *Handle, stored *model.Spec, status *model.Status) (*Handle, error) {
	r := s.planned.Revise(stored, status, s.options.Keep, owner.blobs(ctx, stored))
	if err := owner.addBlobs(ctx, s.place, s.planned.Blobs); err != nil {
		return nil, err
	}
	if err := owner.resume(ctx, status, r.NextRevision, s.options); err != nil {
		return nil, err
	}
	owner.Action, owner.Diff = Revised, r
	return owner, nil
}

// PreviewRevision returns how Start would revise the output's job, or nil if it would not. It changes nothing.
func (c *Client) PreviewRevision(ctx context.Context, planned *plan.Planned, keep plan.Keep) (*plan.Diff, error) {
	// What is wrong with the output is for Start to say.
	holding, _ := inspect(ctx, planned.Spec.Output)
	if holding.Owner == nil || c.reach(planned.Spec.Output, holding.Owner) != nil {
		return nil, nil
	}
	job, err := c.known(ctx, holding.Owner.Job)
	if errors.Is(err, ErrNoJob) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer job.Close()
	stored, err := job.storedSpec(ctx)
	status := job.Latest
	if err != nil || running(status) && !status.Interrupted || !sameDirectory(status.Output, planned.Spec.Output) || committing(status) {
		return nil, err
	}
	if same, err := job.sameInput(ctx, stored, status, planned); !same {
		return nil, err
	}
	return planned.Revise(stored, status, keep, job.blobs(ctx, stored)), nil
}
