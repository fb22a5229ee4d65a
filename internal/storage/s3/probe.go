package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// An unsupportedError names what a server would need in order to hold an output.
type unsupportedError string

func (e unsupportedError) Error() string { return "the server lacks " + string(e) }

// A Fence is what keeps a late deletion from removing a later object.
type Fence int

const (
	// ByExpiry means that DeleteIf keeps its promise.
	ByExpiry Fence = iota + 1
	// ByETag means that only DeleteMatching does.
	ByETag
)

// Probe refuses a server on which Swap or Abort would not keep its promise, or that has no Fence. It tries them on new
// keys that start with scratch, once for each bucket, and leaves nothing behind.
func (c *Client) Probe(ctx context.Context, scratch string) error {
	bucket, _ := split(scratch)
	if _, done := c.probed.Load(bucket); done {
		return nil
	}
	probes := []func(context.Context, string) error{c.probeObjects, c.probeUploads}
	// Neither is cut short by the other's failure, which could leave its files.
	err := Each(ctx, c, probes, func(_ context.Context, probe func(context.Context, string) error) error {
		return c.runProbe(ctx, scratch, probe)
	})
	if err == nil {
		c.probed.Store(bucket, true)
	}
	return err
}

// DeletionFence returns a bucket's Fence. Unless Probe has found it, it tries deletions as Probe would.
func (c *Client) DeletionFence(ctx context.Context, scratch string) (Fence, error) {
	bucket, _ := split(scratch)
	if _, known := c.fences.Load(bucket); !known {
		if err := c.runProbe(ctx, scratch, c.probeDeletion); err != nil {
			return 0, err
		}
	}
	fence, _ := c.fences.Load(bucket)
	return fence.(Fence), nil
}

// runProbe gives a probe a new key, and deletes that if the probe fails.
func (c *Client) runProbe(ctx context.Context, scratch string, probe func(context.Context, string) error) error {
	try := func() error {
		url := scratch + rand.Text()
		err := probe(ctx, url)
		if err != nil {
			ctx, cancel := BestEffort(ctx)
			defer cancel()
			_ = c.Delete(ctx, url) // The next job there deletes what is left.
		}
		return err
	}
	err := try()
	if _, ok := errors.AsType[unsupportedError](err); ok || errors.Is(err, ErrNoUpload) {
		// Another job's clean-up may have removed the files meanwhile.
		err = try()
	}
	if unsupported, ok := errors.AsType[unsupportedError](err); ok {
		bucket, _ := split(scratch)
		return fmt.Errorf("%s at %s cannot hold a job's output safely: %w. It can still hold input", join(bucket, ""), c.endpoint, unsupported)
	}
	return err
}

func (c *Client) probeObjects(ctx context.Context, url string) error {
	if err := c.probeConditions(ctx, url); err != nil {
		return err
	}
	return c.probeDeletion(ctx, url)
}

func (c *Client) probeConditions(ctx context.Context, url string) error {
	const noConditions = unsupportedError("conditional writes (If-None-Match and If-Match on PUT)")
	first, err := c.Swap(ctx, url, "", []byte("first"))
	if err == nil {
		_, err = c.Swap(ctx, url, first, []byte("second"))
	}
	if errors.Is(err, ErrChanged) || errors.Is(err, errNotImplemented) {
		return noConditions
	}
	if err != nil {
		return err
	}
	for _, stale := range []string{"", first} {
		_, err := c.Swap(ctx, url, stale, []byte("third"))
		if err == nil {
			return noConditions
		}
		if !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return nil
}

// probeDeletion prefers expiry, which takes fewer requests and needs no unique ETag.
func (c *Client) probeDeletion(ctx context.Context, url string) error {
	if err := c.Put(ctx, url, []byte("expiry")); err != nil {
		return err
	}
	if err := c.checkListed(ctx, url, true); err != nil {
		return err
	}
	fence := ByExpiry
	works, err := c.probeExpiry(ctx, url)
	if err == nil && !works {
		fence = ByETag
		works, err = c.probeETag(ctx, url)
	}
	if err != nil {
		return err
	}
	if !works {
		return unsupportedError("a way to refuse a late deletion: either If-Match on DELETE, or presigned requests that expire, which need authentication")
	}
	if err := c.checkListed(ctx, url, false); err != nil {
		return err
	}
	bucket, _ := split(url)
	c.fences.Store(bucket, fence)
	return nil
}

// probeExpiry reports whether the server refuses an expired deletion of an object, and then accepts a valid one.
func (c *Client) probeExpiry(ctx context.Context, url string) (bool, error) {
	now, _, err := c.serverTime(ctx, url)
	if err != nil {
		return false, err
	}
	err = c.repeatDeletion(ctx, func() error {
		err := c.deleteAsOf(ctx, url, now.Add(-deletionWait))
		if errors.Is(err, errTryAgain) && !errors.Is(err, errExpired) {
			return err
		}
		return nil // Servers word their refusals differently, so only the effect counts.
	})
	if err != nil {
		return false, err
	}
	_, exists, err := c.serverTime(ctx, url)
	if err != nil || !exists {
		return false, err
	}
	err = c.DeleteIf(ctx, url, func(context.Context) error { return nil })
	if errors.Is(err, ErrUnanswered) {
		return false, err
	}
	return err == nil, ctx.Err() // A bucket's policy may forbid presigned requests.
}

// probeETag reports whether the server refuses a deletion with the wrong ETag, and then accepts one with the right one.
func (c *Client) probeETag(ctx context.Context, url string) (bool, error) {
	if err := c.Put(ctx, url, []byte("etag")); err != nil {
		return false, err
	}
	err := c.DeleteMatching(ctx, url, strings.Repeat("0", 32))
	if err == nil || errors.Is(err, errNotImplemented) {
		return false, nil
	}
	if !errors.Is(err, ErrChanged) {
		return false, err
	}
	object, err := c.Stat(ctx, url)
	if err == nil {
		err = c.DeleteMatching(ctx, url, object.ETag)
	}
	if errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (c *Client) checkListed(ctx context.Context, url string, want bool) error {
	listed, err := c.List(ctx, url, "")
	if err == nil && (len(listed) > 0) != want {
		return unsupportedError("listings that show each change at once")
	}
	return err
}

func (c *Client) probeUploads(ctx context.Context, url string) (err error) {
	upload, err := c.Begin(ctx, url, "")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			ctx, cancel := BestEffort(ctx)
			defer cancel()
			_ = c.Abort(ctx, upload)
		}
	}()
	w := c.Write(ctx, upload)
	defer w.Close()
	if err := w.Finish(); err != nil {
		return err
	}
	listed, err := c.Uploads(ctx, upload.URL)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(listed, func(u *Upload) bool { return u.URL == upload.URL }) {
		return unsupportedError("a listing of a key's unfinished uploads")
	}
	if err := Each(ctx, c, listed, c.Abort); err != nil {
		return err
	}
	err = c.Complete(ctx, upload)
	if err == nil {
		return unsupportedError("an abort that keeps an upload from being completed")
	}
	if errors.Is(err, ErrNoUpload) {
		return nil
	}
	return err
}
