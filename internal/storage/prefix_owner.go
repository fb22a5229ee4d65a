package storage

import (
	"context"
	"crypto/rand"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A tenure is one version of the owner's record. The zero value is that of an output with no owner.
type tenure struct {
	*model.Owner
	etag string
}

func (p prefix) record(ctx context.Context) (r tenure, err error) {
	url := p.at(markerName, ownerName)
	data, etag, err := p.client.ReadAll(ctx, url)
	if err != nil {
		return r, ignore(err, fs.ErrNotExist)
	}
	r.Owner, err = decodeOwner(url, p.at(markerName), data)
	r.etag = etag
	return r, err
}

// holds fails with s3.ErrChanged unless r is the record still.
func (p prefix) holds(ctx context.Context, r tenure) error {
	now, err := p.record(ctx)
	if err == nil && now.etag != r.etag {
		return s3.ErrChanged
	}
	return err
}

// swap fails with s3.ErrChanged if a record other than old is there. No two records are alike, so no ETag comes twice.
func (p prefix) swap(ctx context.Context, old tenure, owner *model.Owner, phase model.Owner_Phase) (tenure, error) {
	next := stamped(owner)
	next.Phase, next.Nonce = phase, rand.Text()
	data, err := encodeOwner(next)
	if err != nil {
		return tenure{}, err
	}
	etag, err := p.client.Swap(ctx, p.at(markerName, ownerName), old.etag, data)
	return tenure{next, etag}, err
}

// advance is swap for a job that goes on. It also fails if the record had been deleted.
//
// MinIO lets that swap succeed, so a process that wakes late can bring back the record of a job that has long ended.
// The job's blobs tell: every job has one, and they are deleted before the record is.
func (p prefix) advance(ctx context.Context, old tenure, owner *model.Owner, phase model.Owner_Phase) (tenure, error) {
	next, err := p.swap(ctx, old, owner, phase)
	if err != nil {
		return next, err
	}
	blobs, err := p.client.List(ctx, p.at(markerName, owner.Job, blobsName, ""), "")
	if err != nil || len(blobs) > 0 {
		return next, err
	}
	if err := p.awaitWriterOf(ctx, old); err != nil {
		return next, err
	}
	if err := p.release(ctx, next); err != nil {
		return next, err
	}
	return next, s3.ErrChanged
}

// awaitWriterOf follows a swap of a record that another process wrote. It returns when that process, and any before
// it, can no longer delete anything.
func (p prefix) awaitWriterOf(ctx context.Context, old tenure) error {
	switch old.GetPhase() {
	// The writer of such a record deletes, or may itself have been waiting for one that does.
	case model.Owner_PHASE_TAKING, model.Owner_PHASE_RETIRING, model.Owner_PHASE_RELEASING:
		return p.client.AwaitDeletions(ctx, p.url)
	default:
		return nil
	}
}
