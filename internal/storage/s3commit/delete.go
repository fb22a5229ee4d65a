package s3commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Where presigned requests do not expire, only If-Match keeps a late deletion from removing a later result. But every
// _SUCCESS has the same ETag, as have parts with the same bytes. So there an old object is first replaced, through an
// upload, by a tombstone whose bytes never come again, and only that ETag is deleted.
const (
	tombstoneLabel = "tombstone-"
	tombstoneText  = "Sheaf is deleting this object. %.26s\n"
)

func newTombstone() []byte { return fmt.Appendf(nil, tombstoneText, rand.Text()) }

func (o output) deletionFence(ctx context.Context, record ownerRecord) (s3.Fence, error) {
	return o.client.DeletionFence(ctx, o.jobURL(record.Job, probeName, ""))
}

// deleteUnique deletes the record or a tombstone, whose ETag never comes again. Only the record's writer may call it.
func (o output) deleteUnique(ctx context.Context, record ownerRecord, url, etag string) error {
	fence, err := o.deletionFence(ctx, record)
	if err != nil {
		return err
	}
	if fence == s3.ByETag {
		return o.client.DeleteMatching(ctx, url, etag)
	}
	return o.deleteExpiring(ctx, record, url)
}

func (o output) deleteExpiring(ctx context.Context, record ownerRecord, url string) error {
	return o.client.DeleteIf(ctx, url, func(ctx context.Context) error { return o.checkCurrent(ctx, record) })
}

// deleteOld deletes an object of an earlier result.
func (c *commit) deleteOld(ctx context.Context, name string) error {
	url := c.at(name)
	fence, err := c.deletionFence(ctx, c.record)
	if err != nil {
		return err
	}
	// An earlier attempt's tombstone must not appear once the object has gone.
	if err := c.abortUploadsTo(ctx, url); err != nil {
		return err
	}
	if fence == s3.ByExpiry {
		return c.deleteExpiring(ctx, c.record, url)
	}
	// No upload may begin over a tombstone: if that went first, the next attempt would not know to abort the upload.
	if gone, err := c.deleteTombstone(ctx, c.record, url); gone || err != nil {
		return err
	}
	if err := c.writeTombstone(ctx, url); err != nil {
		return err
	}
	gone, err := c.deleteTombstone(ctx, c.record, url)
	if err == nil && !gone {
		return fmt.Errorf("cannot delete %s: %w", url, s3.ErrChanged)
	}
	return err
}

func (c *commit) writeTombstone(ctx context.Context, url string) error {
	upload, err := c.prepareUpload(ctx, url, tombstoneLabel, contentOf(newTombstone()))
	if err != nil {
		return err
	}
	// An earlier attempt may delete it at once, so only the caller's next look tells.
	return storage.Ignore(c.client.Complete(ctx, upload), s3.ErrNoUpload)
}

// deleteTombstone deletes the object only if it is a tombstone, and reports whether the key is now free.
func (o output) deleteTombstone(ctx context.Context, record ownerRecord, url string) (gone bool, err error) {
	object, err := o.client.Stat(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil || !strings.HasPrefix(object.Tag, tombstoneLabel) {
		return false, err
	}
	return true, o.deleteUnique(ctx, record, url, object.ETag)
}

// deleteTombstones ends the deletions of a commit that has been fenced, so that none lands among this job's uploads.
// With the same listing, it deletes what is in the way of kept files.
func (o output) deleteTombstones(ctx context.Context, record ownerRecord) error {
	size := int64(len(newTombstone()))
	var candidates []string
	err := o.walk(ctx, func(name string, object s3.Object) error {
		if blocksKept(name) {
			return o.client.Delete(ctx, object.URL)
		}
		if object.Size == size && !inJobsDir(name) && !inKeptDir(name) {
			candidates = append(candidates, name)
		}
		return nil
	})
	if err != nil || len(candidates) == 0 {
		return err
	}
	present, err := o.readInventory(ctx)
	if err != nil {
		return err
	}
	candidates = slices.DeleteFunc(candidates, func(name string) bool { return !present.owns(name) })
	return s3.Each(ctx, o.client, candidates, func(ctx context.Context, name string) error {
		_, err := o.deleteTombstone(ctx, record, o.at(name))
		return err
	})
}
