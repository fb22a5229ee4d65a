package s3

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/minio/minio-go/v7"
)

// tagName is the metadata in which an object keeps the tag of the upload that made it.
const tagName = "Sheaf-Upload"

// An Object is one version of what a URL names. Only Stat sets Tag.
type Object struct {
	URL, ETag, Tag string
	Size           int64
	// Unsigned says that it was found without credentials.
	Unsigned bool
}

// Stat cannot tell a missing bucket from a missing object, nor say why it was refused: its answer has no body.
func (c *Client) Stat(ctx context.Context, url string) (object Object, err error) {
	err = c.call(ctx, "look at", url, func(core *minio.Core, bucket, key string) error {
		info, err := core.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		object = Object{URL: url, ETag: info.ETag, Size: info.Size, Tag: info.UserMetadata[tagName], Unsigned: isUnsigned(ctx)}
		return err
	})
	return object, err
}

// List returns the objects whose URLs start with prefix. With a delimiter, those that have it in the rest of their URL
// are one entry, which ends with it.
func (c *Client) List(ctx context.Context, prefix, delimiter string) (objects []Object, err error) {
	err = c.Walk(ctx, prefix, delimiter, func(object Object) error {
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Walk is List for a caller that needs only a page in memory, or may stop early. It returns the first error of visit.
func (c *Client) Walk(ctx context.Context, prefix, delimiter string, visit func(Object) error) error {
	bucket, key := split(prefix)
	for page := (minio.ListBucketV2Result{IsTruncated: true}); page.IsTruncated; { // A page may be empty, and not the last.
		token := page.NextContinuationToken
		err := c.call(ctx, "list", asTyped(prefix), func(core *minio.Core, _, _ string) error {
			done := make(chan error, 1)
			go func() { // This call takes no context, so it is left running when ctx ends.
				var err error
				page, err = core.ListObjectsV2(bucket, key, "", token, delimiter, c.pageSize)
				done <- err
			}()
			select {
			case err := <-done:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil {
			return err
		}
		var objects []Object
		for _, info := range page.Contents {
			objects = append(objects, Object{
				URL: join(bucket, info.Key), ETag: strings.Trim(info.ETag, `"`), Size: info.Size, Unsigned: isUnsigned(ctx),
			})
		}
		for _, common := range page.CommonPrefixes {
			objects = append(objects, Object{URL: join(bucket, common.Prefix)})
		}
		for _, object := range objects {
			if err := visit(object); err != nil {
				return err
			}
		}
	}
	return nil
}

// Put writes a small object whose key is never used again. The request is not cut off when ctx ends, so it cannot land
// after the caller's deletion of the object.
func (c *Client) Put(ctx context.Context, url string, data []byte) error {
	return c.call(ctx, "write", url, func(core *minio.Core, bucket, key string) error {
		options := minio.PutObjectOptions{DisableContentSha256: true}
		_, err := core.PutObject(context.WithoutCancel(ctx), bucket, key, bytes.NewReader(data), int64(len(data)), checksum(data), "", options)
		return err
	})
}

// Swap writes a small object if it has this ETag or, for "", if there is none. Otherwise the error is ErrChanged.
// No other writer may have the same data. MinIO before September 2025 also writes it if it has been deleted.
func (c *Client) Swap(ctx context.Context, url, etag string, data []byte) (newETag string, err error) {
	if etag == "" {
		return c.swapIf(ctx, url, "If-None-Match", "*", data)
	}
	newETag, err = c.swapIf(ctx, url, "If-Match", `"`+etag+`"`, data)
	// If the ETag was right, the server is like Ceph, and compares the quotes too.
	if errors.Is(err, ErrChanged) && newETag == etag {
		return c.swapIf(ctx, url, "If-Match", etag, data)
	}
	return newETag, err
}

// swapIf returns the object's ETag also if the condition fails.
func (c *Client) swapIf(ctx context.Context, url, header, value string, data []byte) (etag string, err error) {
	// minio-go would add quotes. A signature need not cover the header.
	conditional := withHeader(ctx, header, value)
	err = c.call(ctx, "write", url, func(core *minio.Core, bucket, key string) error {
		options := minio.PutObjectOptions{DisableContentSha256: true}
		info, err := core.PutObject(conditional, bucket, key, bytes.NewReader(data), int64(len(data)), checksum(data), "", options)
		etag = info.ETag
		return err
	})
	if errors.Is(err, ErrChanged) { // An earlier try, whose answer was lost, may be what changed it.
		var stored []byte
		stored, etag, err = c.ReadAll(ctx, url)
		if err == nil && !bytes.Equal(stored, data) {
			err = ErrChanged
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrChanged
	}
	return etag, err
}
