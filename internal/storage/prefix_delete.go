package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Where presigned requests do not expire, only If-Match keeps a late deletion from striking a later result. But every
// _SUCCESS has the same ETag, as have parts with the same bytes. So there an old object is first replaced, through an
// upload, by a tombstone whose bytes never come again, and only that ETag is deleted.
const (
	tombstoneLabel = "tombstone-"
	tombstoneText  = "Sheaf is deleting this object. %.26s\n"
)

func newTombstone() string { return fmt.Sprintf(tombstoneText, rand.Text()) }

func (p prefix) fence(ctx context.Context, r tenure) (s3.Fence, error) {
	return p.client.DeletionFence(ctx, p.at(markerName, r.Job, probeName, ""))
}

// deleteHolding deletes the record or a tombstone, whose ETag never comes again. Only the writer of r may call it.
func (p prefix) deleteHolding(ctx context.Context, r tenure, url, etag string) error {
	fence, err := p.fence(ctx, r)
	if err != nil {
		return err
	}
	if fence == s3.ByETag {
		return p.client.DeleteMatching(ctx, url, etag)
	}
	return p.deleteExpiring(ctx, r, url)
}

func (p prefix) deleteExpiring(ctx context.Context, r tenure, url string) error {
	return p.client.DeleteIf(ctx, url, func(ctx context.Context) error { return p.holds(ctx, r) })
}

// remove deletes _SUCCESS or a part of an earlier result.
func (c *prefixCommit) remove(ctx context.Context, url string) error {
	fence, err := c.fence(ctx, c.held)
	if err != nil {
		return err
	}
	// An earlier attempt's tombstone must not appear once the object has gone.
	if err := c.abortUploadsTo(ctx, url); err != nil {
		return err
	}
	if fence == s3.ByExpiry {
		return c.deleteExpiring(ctx, c.held, url)
	}
	// No upload may begin over a tombstone: if that went first, the next attempt would not know to abort the upload.
	if gone, err := c.deleteTombstone(ctx, c.held, url); gone || err != nil {
		return err
	}
	if err := c.writeTombstone(ctx, url); err != nil {
		return err
	}
	gone, err := c.deleteTombstone(ctx, c.held, url)
	if err == nil && !gone {
		return fmt.Errorf("cannot delete %s: %w", url, s3.ErrChanged)
	}
	return err
}

func (c *prefixCommit) writeTombstone(ctx context.Context, url string) error {
	var upload *s3.Upload
	intent, err := c.announce(ctx, c.id, url)
	if err == nil {
		upload, err = c.prepare(ctx, url, tombstoneLabel, newTombstone())
	}
	if err != nil {
		c.withdraw(ctx, intent)
		return err
	}
	// An earlier attempt may delete it at once, so only the caller's next look tells.
	return ignore(c.client.Complete(ctx, upload), s3.ErrNoUpload)
}

// deleteTombstone leaves any other object alone.
func (p prefix) deleteTombstone(ctx context.Context, r tenure, url string) (gone bool, err error) {
	object, err := p.client.Stat(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil || !strings.HasPrefix(object.Tag, tombstoneLabel) {
		return false, err
	}
	return true, p.deleteHolding(ctx, r, url, object.ETag)
}

// clearTombstones ends the deletions of a commit that has been shut out, so that none lands amid this job's uploads.
func (p prefix) clearTombstones(ctx context.Context, r tenure) error {
	entries, err := p.client.List(ctx, p.at(), "/")
	if err != nil {
		return err
	}
	size := int64(len(newTombstone()))
	return s3.Each(ctx, p.client, entries, func(ctx context.Context, _ int, entry s3.Object) error {
		if entry.Size != size {
			return nil
		}
		_, err := p.deleteTombstone(ctx, r, entry.URL)
		return err
	})
}
