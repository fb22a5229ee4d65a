package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/minio/minio-go/v7"
)

// A deletion cannot be aborted, and many servers ignore If-Match on it. So a process that froze just before sending one
// could later delete what another has written since. DeleteIf prevents that with a presigned request, which the server
// refuses once it has expired. Only the server's clock decides that.
const (
	deletionLifetime = 5 * time.Second
	// deletionWait leaves a margin for the server to carry out a request that it has accepted.
	deletionWait = deletionLifetime + 2*time.Second
)

var (
	// errTryAgain means that a deletion had expired, or failed for a transient reason.
	errTryAgain = errors.New("the deletion did not get through in time")
	errExpired  = errors.New("its signature has expired")
)

// Delete removes an object whose key is never used again. It is no error if there is no such object.
func (c *Client) Delete(ctx context.Context, url string) error {
	err := c.call(ctx, "delete", url, func(core *minio.Core, bucket, key string) error {
		return core.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// DeleteMatching removes an object if it has this ETag, and fails with ErrChanged if it has another. Only a server whose
// fence is ByETag is known to compare them.
func (c *Client) DeleteMatching(ctx context.Context, url, etag string) error {
	err := c.Delete(withHeader(ctx, "If-Match", `"`+etag+`"`), url)
	if !errors.Is(err, ErrChanged) {
		return err
	}
	// The condition may also fail because the object has gone.
	_, statErr := c.Stat(ctx, url)
	if errors.Is(statErr, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(statErr, err)
}

// DeleteIf removes an object, if there is one and check returns nil. Whoever makes check fail and then calls
// AwaitDeletions is safe from it. When it returns nil, none of its requests can still take effect.
func (c *Client) DeleteIf(ctx context.Context, url string, check func(context.Context) error) error {
	return c.repeatDeletion(ctx, func() error {
		// The time is read before the check, so the request ends within its lifetime of the check.
		now, exists, err := c.serverTime(ctx, url)
		if err != nil || !exists {
			return err
		}
		if err := check(ctx); err != nil {
			return err
		}
		return c.deleteAsOf(ctx, url, now)
	})
}

// repeatDeletion calls try for as long as it fails with errTryAgain, up to c.retryFor.
func (c *Client) repeatDeletion(ctx context.Context, try func() error) error {
	began := time.Now()
	pauses := newBackOff()
	for {
		err := try()
		if !errors.Is(err, errTryAgain) {
			return err
		}
		if time.Since(began) > c.retryFor {
			return fmt.Errorf("%w: %w", ErrUnanswered, err)
		}
		if err := c.settings.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// AwaitDeletions returns when every request of DeleteIf whose check has passed so far has expired.
func (c *Client) AwaitDeletions(ctx context.Context) error {
	return c.settings.Sleep(ctx, deletionWait)
}

// serverTime looks at an object, and returns the date of the reply.
func (c *Client) serverTime(ctx context.Context, url string) (now time.Time, exists bool, err error) {
	var date string
	_, err = c.Stat(withHooks(ctx, hooks{reply: func(r *http.Response) { date = r.Header.Get("Date") }}), url)
	if errors.Is(err, fs.ErrNotExist) {
		return now, false, nil
	}
	if err != nil {
		return now, false, err
	}
	now, err = http.ParseTime(date)
	if err != nil {
		return now, true, fmt.Errorf("cannot delete %s: %w", url, unsupportedError("a Date header in its replies"))
	}
	return now, true, nil
}

// deleteAsOf sends one deletion, whose lifetime starts at a time of the server's.
func (c *Client) deleteAsOf(ctx context.Context, url string, start time.Time) error {
	var failure error
	err := c.call(ctx, "delete", url, func(core *minio.Core, bucket, key string) error {
		presign := func(r *http.Request) error { return c.presign(r, c.regionOf(bucket), start) }
		err := core.RemoveObject(withHooks(ctx, hooks{request: presign}), bucket, key, minio.RemoveObjectOptions{})
		if isExpired(err) || err != nil && isTransient(err) {
			failure = err // To repeat it takes a new check.
			return nil
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || failure == nil {
		return err
	}
	// Unless the server itself has turned it down, it may still be on its way.
	status := minio.ToErrorResponse(failure).StatusCode
	if status == 0 || status >= http.StatusInternalServerError && status != http.StatusServiceUnavailable {
		if err := c.AwaitDeletions(ctx); err != nil {
			return err
		}
	}
	cause := errExpired
	if !isExpired(failure) {
		cause = c.explain(ctx, failure)
	}
	return fmt.Errorf("cannot delete %s: %w: %w", url, errTryAgain, cause)
}

// presign moves a request's signature into its URL, where it has an end. minio-go can sign only by the local clock.
func (c *Client) presign(r *http.Request, region string, start time.Time) error {
	credentials, err := c.credentials.get()
	if err != nil {
		return err
	}
	r.Header = http.Header{}
	r.URL.RawQuery = "X-Amz-Expires=" + strconv.Itoa(int(deletionLifetime/time.Second))
	signed, _, err := newSigner().PresignHTTP(r.Context(), credentials, r, "UNSIGNED-PAYLOAD", "s3", region, start)
	if err != nil {
		return err
	}
	r.URL, err = url.Parse(signed)
	return err
}

func newSigner() *v4.Signer {
	return v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
}
