package s3commit

import (
	"context"
	"crypto/rand"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// An ownerRecord is one version of owner.json. The zero value stands for an output with no owner.
type ownerRecord struct {
	*model.Owner
	etag string
}

func (o output) recordURL() string { return o.at(storage.JobsDirName, storage.OwnerName) }

func (o output) readRecord(ctx context.Context) (ownerRecord, error) {
	data, etag, err := o.client.ReadAll(ctx, o.recordURL())
	if err != nil {
		return ownerRecord{}, storage.Ignore(err, fs.ErrNotExist)
	}
	owner, err := storage.DecodeOwner(o.recordURL(), o.at(storage.JobsDirName), data)
	return ownerRecord{owner, etag}, err
}

// readRecordOf fails unless the job is the owner.
func (o output) readRecordOf(ctx context.Context, job string) (ownerRecord, error) {
	record, err := o.readRecord(ctx)
	if err == nil && record.GetJob() != job {
		err = storage.NotOwnerError(job, o.url)
	}
	return record, storage.Unfit(err)
}

// checkCurrent fails with s3.ErrChanged if the record has been replaced or deleted.
func (o output) checkCurrent(ctx context.Context, record ownerRecord) error {
	current, err := o.readRecord(ctx)
	if err == nil && current.etag != record.etag {
		return s3.ErrChanged
	}
	return err
}

// swapRecord fails with s3.ErrChanged if a record other than old is there. The nonce keeps any ETag from coming twice.
func (o output) swapRecord(ctx context.Context, old ownerRecord, owner *model.Owner, phase model.Owner_Phase) (ownerRecord, error) {
	next := proto.CloneOf(owner)
	next.Phase = phase
	next.Nonce = rand.Text()
	data, err := storage.EncodeOwner(next)
	if err != nil {
		return ownerRecord{}, err
	}
	etag, err := o.client.Swap(ctx, o.recordURL(), old.etag, data)
	return ownerRecord{next, etag}, err
}

// advanceRecord is swapRecord for a job that goes on. It also fails if the record had been deleted.
//
// MinIO lets that swap succeed, so a process that wakes late can bring back the record of a job that has long ended.
// The job's blobs show whether that has happened: every job has one, and they are deleted before the record is.
func (o output) advanceRecord(ctx context.Context, old ownerRecord, owner *model.Owner, phase model.Owner_Phase) (ownerRecord, error) {
	next, err := o.swapRecord(ctx, old, owner, phase)
	if err != nil {
		return next, err
	}
	hasBlob, err := o.hasFencedBlob(ctx, owner.Job)
	if err != nil || hasBlob {
		return next, err
	}
	if err := o.awaitDeletionsUnder(ctx, old); err != nil {
		return next, err
	}
	if err := o.release(ctx, next, nil); err != nil {
		return next, err
	}
	return next, s3.ErrChanged
}

// awaitDeletionsUnder follows the swap of a record that another process wrote. It returns when that process, and any
// before it, can no longer delete anything.
func (o output) awaitDeletionsUnder(ctx context.Context, old ownerRecord) error {
	switch old.GetPhase() {
	// The writer of such a record deletes, or may itself have been waiting for one that does.
	case model.Owner_PHASE_TAKING, model.Owner_PHASE_RETIRING, model.Owner_PHASE_RELEASING:
		return o.client.AwaitDeletions(ctx)
	default:
		return nil
	}
}
