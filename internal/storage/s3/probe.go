package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"
)

// probeTidyTime bounds the removal of a probe's files.
const probeTidyTime = 3 * time.Second

// A lacks error names what a server would need in order to hold an output.
type lacks string

func (l lacks) Error() string { return "the server lacks " + string(l) }

// Probe refuses a server on which Swap, Abort or DeleteIf would not keep its promise. It tries them on new keys that
// start with scratch, once for each bucket, and leaves nothing behind.
func (c *Client) Probe(ctx context.Context, scratch string) error {
	bucket, _ := split(scratch)
	if _, done := c.probed.Load(bucket); done {
		return nil
	}
	probes := []func(context.Context, string) error{c.probeObjects, c.probeUploads}
	// Neither is cut short by the other's failure, which could leave its files.
	err := Each(ctx, c, probes, func(_ context.Context, _ int, probe func(context.Context, string) error) error {
		err := probe(ctx, scratch+rand.Text())
		if _, ok := errors.AsType[lacks](err); ok || errors.Is(err, ErrNoUpload) {
			// Another job's clean-up may have removed the files meanwhile.
			err = probe(ctx, scratch+rand.Text())
		}
		return err
	})
	if lack, ok := errors.AsType[lacks](err); ok {
		return fmt.Errorf("%s at %s cannot hold a job's output safely: %w. It can still hold input", join(bucket, ""), c.endpoint, lack)
	} else if err != nil {
		return err
	}
	c.probed.Store(bucket, true)
	return nil
}

func (c *Client) probeObjects(ctx context.Context, url string) error {
	err := c.probeConditions(ctx, url)
	if err == nil {
		err = c.probeDeletion(ctx, url)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTidyTime)
		defer cancel()
		_ = c.Delete(ctx, url) // The next job there deletes what is left.
	}
	return err
}

func (c *Client) probeConditions(ctx context.Context, url string) error {
	const conditions = lacks("conditional writes (If-None-Match and If-Match on PUT)")
	first, err := c.Swap(ctx, url, "", []byte("first"))
	if err == nil {
		_, err = c.Swap(ctx, url, first, []byte("second"))
	}
	if errors.Is(err, ErrChanged) || errors.Is(err, errNotImplemented) {
		return conditions
	} else if err != nil {
		return err
	}
	for _, stale := range []string{"", first} {
		_, err := c.Swap(ctx, url, stale, []byte("third"))
		if err == nil {
			return conditions
		} else if !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return nil
}

func (c *Client) probeDeletion(ctx context.Context, url string) error {
	now, _, err := c.serverTime(ctx, url)
	if err != nil {
		return err
	}
	err = c.repeatDeletion(ctx, func() error {
		err := c.deleteAsOf(ctx, url, now.Add(-deletionWait))
		if errors.Is(err, errTryAgain) && !errors.Is(err, errExpired) {
			return err
		}
		return nil // Servers word their refusals differently, so only the effect counts.
	})
	if err != nil {
		return err
	}
	_, exists, err := c.serverTime(ctx, url)
	if err != nil {
		return err
	} else if !exists {
		return lacks("expiry of presigned requests, as when its authentication is off")
	}
	if err := c.wantListed(ctx, url, true); err != nil {
		return err
	}
	if err := c.DeleteIf(ctx, url, func(context.Context) error { return nil }); err != nil {
		return err
	}
	return c.wantListed(ctx, url, false)
}

func (c *Client) wantListed(ctx context.Context, url string, want bool) error {
	listed, err := c.List(ctx, url, "")
	if err == nil && (len(listed) > 0) != want {
		return lacks("listings that show each change at once")
	}
	return err
}

func (c *Client) probeUploads(ctx context.Context, url string) error {
	upload, err := c.Begin(ctx, url, "")
	if err != nil {
		return err
	}
	err = c.probeAbort(ctx, upload)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTidyTime)
		defer cancel()
		_ = c.Abort(ctx, upload)
		_ = c.Delete(ctx, url)
	}
	return err
}

func (c *Client) probeAbort(ctx context.Context, upload *Upload) error {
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
		return lacks("a listing of a key's unfinished uploads")
	}
	if err := Each(ctx, c, listed, func(ctx context.Context, _ int, u *Upload) error { return c.Abort(ctx, u) }); err != nil {
		return err
	}
	err = c.Complete(ctx, upload)
	if err == nil {
		return lacks("an abort that keeps an upload from being completed")
	} else if errors.Is(err, ErrNoUpload) {
		return nil
	}
	return err
}
