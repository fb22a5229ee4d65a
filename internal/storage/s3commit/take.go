package s3commit

import (
	"context"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Take sends the blobs first, as unfinished uploads, so that the output is only briefly held by a job that cannot run.
// A client that dies meanwhile leaves an owner that the next one replaces.
func (o output) Take(ctx context.Context, owner *model.Owner, replace string, blobs []storage.Blob) error {
	if err := storage.CheckName(owner.Job); err != nil {
		return err
	}
	if err := o.client.Probe(ctx, o.jobURL(owner.Job, probeName, "")); err != nil {
		return err
	}
	blobs, err := storage.DistinctBlobs(blobs)
	if err != nil {
		return err
	}
	if len(blobs) == 0 {
		blobs = []storage.Blob{storage.BlobOf(nil)} // advanceRecord relies on there being one.
	}
	uploads, err := s3.Map(ctx, o.client, blobs, func(ctx context.Context, blob storage.Blob) (*s3.Upload, error) {
		upload, err := o.client.Begin(ctx, o.jobURL(owner.Job, storage.BlobsName, blob.Digest), "")
		if err != nil {
			return nil, err
		}
		return upload, o.send(ctx, upload, blob.CopyTo)
	})
	if err == nil {
		err = o.install(ctx, owner, replace, uploads)
	}
	if err != nil {
		o.abortOwn(ctx, uploads...)
	}
	if errors.Is(err, s3.ErrChanged) || errors.Is(err, s3.ErrNoUpload) {
		return storage.ErrTaken
	}
	return err
}

// install makes the job the owner, fences the job before it, and completes the uploads of its blobs.
func (o output) install(ctx context.Context, owner *model.Owner, replace string, blobs []*s3.Upload) error {
	record, wasFree, err := o.writeFirstRecord(ctx, owner, replace)
	if err != nil {
		return err
	}
	err = o.abortUploads(ctx, record, blobs)
	if err == nil {
		err = o.deleteJobFiles(ctx, record, anyJobFile)
	}
	if err == nil {
		err = o.deleteTombstones(ctx, record)
	}
	if err == nil {
		err = o.writeIntents(ctx, record, blobs...)
	}
	if err == nil {
		err = s3.Each(ctx, o.client, blobs, o.client.Complete)
	}
	if err == nil {
		_, err = o.advanceRecord(ctx, record, owner, model.Owner_PHASE_RUNNING)
		return err
	}
	// A whole job may have come and gone since the uploads began, and aborted them. Leave the output as free as it was.
	if wasFree && o.checkCurrent(ctx, record) == nil {
		_ = o.release(ctx, record, nil)
	}
	return err
}

// writeFirstRecord makes a new job the owner, and returns when no earlier owner can delete anything.
func (o output) writeFirstRecord(ctx context.Context, owner *model.Owner, replace string) (record ownerRecord, wasFree bool, err error) {
	old, err := o.readRecord(ctx)
	if err != nil {
		return record, false, err
	}
	for {
		if old.Owner != nil && old.Job != replace {
			return record, false, storage.ErrTaken
		}
		record, err = o.swapRecord(ctx, old, owner, model.Owner_PHASE_TAKING)
		if err != nil || old.Owner == nil {
			return record, true, err
		}
		if err := o.awaitDeletionsUnder(ctx, old); err != nil {
			return record, false, err
		}
		// The old owner's deletion of its own record may have removed this one instead.
		old, err = o.readRecord(ctx)
		if err != nil || old.etag == record.etag {
			return record, false, err
		}
	}
}
