package s3

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// copyPartSize lets 10,000 parts hold the largest object, and keeps each request well within the time that a reply may take.
const copyPartSize = 640 << 20

// ErrNoCopy means that the server does not copy into an upload, which is as it was before or has an empty first part.
var ErrNoCopy = errors.New("the server cannot copy an object into an upload")

// Copy has the server fill an upload with one version of an object that is not empty, and leaves the upload ready to be
// completed. It fails with ErrChanged or fs.ErrNotExist if that version is gone.
func (c *Client) Copy(ctx context.Context, u *Upload, from Object) error {
	var offsets []int64
	for offset := int64(0); offset < from.Size; offset += c.copyPartSize {
		offsets = append(offsets, offset)
	}
	etags, err := Map(ctx, c, offsets, func(ctx context.Context, offset int64) (string, error) { return c.copyPart(ctx, u, from, offset) })
	if err != nil {
		return err
	}
	// Not every server honours the condition.
	now, err := c.Stat(ctx, from.URL)
	if err != nil {
		return err
	}
	if now.ETag != from.ETag {
		return ErrChanged
	}
	u.ETags, u.Size = etags, from.Size
	return nil
}

func (c *Client) copyPart(ctx context.Context, u *Upload, from Object, offset int64) (etag string, err error) {
	fromBucket, fromKey := split(from.URL)
	number := int(offset/c.copyPartSize) + 1
	length := min(c.copyPartSize, from.Size-offset)
	if length == from.Size {
		length = -1 // Amazon takes a range only of an object that has over 5 MiB.
	}
	condition := map[string]string{"x-amz-copy-source-if-match": `"` + from.ETag + `"`}
	err = c.call(ctx, "copy "+from.URL+" to", u.URL, func(core *minio.Core, bucket, key string) error {
		part, err := core.CopyObjectPart(ctx, fromBucket, fromKey, bucket, key, u.ID, number, offset, length, condition)
		status := minio.ToErrorResponse(err).StatusCode
		// A server that does not know the request takes it for an empty part, which it refuses or answers with no body.
		if err == io.EOF || status == http.StatusNotImplemented || status == http.StatusLengthRequired || status == http.StatusBadRequest && !isTransient(err) {
			return nil
		}
		if err == nil && part.ETag == "" {
			return errors.New("the copy failed after the server had begun to answer")
		}
		etag = part.ETag
		return err
	})
	if err == nil && etag == "" {
		return "", ErrNoCopy
	}
	return etag, err
}
