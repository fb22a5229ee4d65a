package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

// An Upload is an object that nobody can see until it is completed, and that nobody can complete once it is aborted.
// Its JSON holds all that another process needs to do either.
type Upload struct {
	URL string `json:"-"`
	ID  string `json:"id"`
	// Tag is unique, and stays with the object.
	Tag   string   `json:"tag"`
	ETags []string `json:"etags"`
	Size  int64    `json:"size"`
}

// Begin starts an upload whose tag starts with label. If an answer is lost, a second, empty one is left over.
func (c *Client) Begin(ctx context.Context, url, label string) (*Upload, error) {
	u := &Upload{URL: url, Tag: label + rand.Text()}
	options := minio.PutObjectOptions{UserMetadata: map[string]string{tagName: u.Tag}}
	return u, c.call(ctx, "begin to write", url, func(core *minio.Core, bucket, key string) (err error) {
		// It is not cancelled, since without the answer the caller could not abort the upload.
		u.ID, err = core.NewMultipartUpload(context.WithoutCancel(ctx), bucket, key, options)
		return err
	})
}

// Complete makes the object visible. It may be repeated, by anyone, for as long as the object is there.
func (c *Client) Complete(ctx context.Context, u *Upload) error {
	parts := make([]minio.CompletePart, len(u.ETags))
	for i, etag := range u.ETags {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	err := c.call(ctx, "complete", u.URL, func(core *minio.Core, bucket, key string) error {
		_, err := core.CompleteMultipartUpload(ctx, bucket, key, u.ID, parts, minio.PutObjectOptions{})
		return err
	})
	if errors.Is(err, ErrNoUpload) {
		return c.Confirm(ctx, u)
	}
	return err
}

// Confirm returns ErrNoUpload unless the object is the upload's. Complete does not prove that: on Amazon's S3 a write
// or a deletion since Begin may win over it.
func (c *Client) Confirm(ctx context.Context, u *Upload) error {
	object, err := c.Stat(ctx, u.URL)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (object.Tag != u.Tag || object.Size != u.Size) {
		return fmt.Errorf("%s is not what was written to it: %w, or something else has changed it", u.URL, ErrNoUpload)
	}
	return err
}

// CheckUpload returns ErrNoUpload unless the upload can be completed, or has been.
func (c *Client) CheckUpload(ctx context.Context, u *Upload) error {
	err := c.call(ctx, "look at the upload of", u.URL, func(core *minio.Core, bucket, key string) error {
		page, err := core.ListObjectParts(ctx, bucket, key, u.ID, 0, 1)
		if err == nil && len(page.ObjectParts) == 0 { // This is how SeaweedFS says that there is no such upload.
			return minio.ErrorResponse{Code: minio.NoSuchUpload}
		}
		return err
	})
	if errors.Is(err, ErrNoUpload) {
		return c.Confirm(ctx, u)
	}
	return err
}

// Abort ends an upload, unless it has ended.
func (c *Client) Abort(ctx context.Context, u *Upload) error {
	err := c.call(ctx, "abort the upload of", u.URL, func(core *minio.Core, bucket, key string) error {
		return core.AbortMultipartUpload(ctx, bucket, key, u.ID)
	})
	if errors.Is(err, ErrNoUpload) {
		return nil
	}
	return err
}

// Uploads returns the URL and the id of each unfinished upload whose URL starts with prefix. Some servers, such as
// MinIO, return only those whose URL is the prefix.
func (c *Client) Uploads(ctx context.Context, prefix string) (uploads []*Upload, err error) {
	bucket, key := split(prefix)
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err := c.call(ctx, "list the uploads under", asTyped(prefix), func(core *minio.Core, _, _ string) (err error) {
			plainKeys := hooks{request: func(r *http.Request) error { return c.askForPlainKeys(r, c.regionOf(bucket)) }}
			page, err = core.ListMultipartUploads(withHooks(ctx, plainKeys), bucket, key, afterKey, afterID, "", c.pageSize)
			return err
		})
		// The first is how gofakes3 says that a bucket has never had one.
		if errors.Is(err, ErrNoUpload) || errors.Is(err, ErrBadKey) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, info := range page.Uploads {
			uploads = append(uploads, &Upload{URL: join(bucket, info.Key), ID: info.UploadID})
		}
	}
	return uploads, nil
}

// askForPlainKeys takes out of a listing of uploads the request to escape its keys, which minio-go always makes.
// SeaweedFS says that it has escaped them and has not, so a key with % or + would come back as another.
func (c *Client) askForPlainKeys(r *http.Request, region string) error {
	credentials, err := c.credentials.get()
	if err != nil {
		return err
	}
	query := r.URL.Query()
	query.Del("encoding-type")
	r.URL.RawQuery = query.Encode()
	return newSigner().SignHTTP(r.Context(), credentials, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", region, time.Now())
}
