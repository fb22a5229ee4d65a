package s3

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// copyPartSize is just enough for 10,000 parts to hold 5 TiB, since a server may be silent while it copies one.
const copyPartSize = 528 << 20

// ErrNoCopy means that the server does not copy into an upload. A Writer can still fill that.
var ErrNoCopy = errors.New("the server cannot copy an object into an upload")

// Copy has the server fill an upload with one version of an object that is not empty, and leaves the upload ready to be
// completed. It fails with ErrChanged or fs.ErrNotExist if that version is gone.
func (c *Client) Copy(ctx context.Context, u *Upload, from Object) error {
	etags, err := c.copyParts(ctx, u, from, map[string]string{"x-amz-copy-source-if-match": `"` + from.ETag + `"`})
	// SeaweedFS fails the condition even if the ETag is right, for an object that an upload has made.
	if errors.Is(err, ErrChanged) && c.checkVersion(ctx, from) == nil {
		etags, err = c.copyParts(ctx, u, from, nil)
	}
	if err != nil {
		return err
	}
	// Other servers may ignore the condition.
	if err := c.checkVersion(ctx, from); err != nil {
		return err
	}
	u.ETags, u.Size = etags, from.Size
	return nil
}

// lacksCopy also recognises a server that takes the request for an empty part, which it refuses or answers with no body.
func lacksCopy(err error) bool {
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusNotImplemented, http.StatusLengthRequired, http.StatusBadRequest:
		return !isTransient(err)
	}
	return err == io.EOF //nolint:errorlint // A wrapped one is a cut connection.
}

func (c *Client) checkVersion(ctx context.Context, object Object) error {
	now, err := c.Stat(ctx, object.URL)
	if err == nil && now.ETag != object.ETag {
		return ErrChanged
	}
	return err
}

func (c *Client) copyParts(ctx context.Context, u *Upload, from Object, condition map[string]string) (etags []string, err error) {
	var offsets []int64
	for offset := int64(0); offset < from.Size; offset += c.copyPartSize {
		offsets = append(offsets, offset)
	}
	return Map(ctx, c, offsets, func(ctx context.Context, offset int64) (string, error) {
		return c.copyPart(ctx, u, from, offset, condition)
	})
}

func (c *Client) copyPart(ctx context.Context, u *Upload, from Object, offset int64, condition map[string]string) (etag string, err error) {
	fromBucket, fromKey := split(from.URL)
	number := int(offset/c.copyPartSize) + 1
	length := min(c.copyPartSize, from.Size-offset)
	if length == from.Size {
		length = -1 // Amazon takes a range only of an object that has over 5 MiB.
	}
	err = c.call(ctx, "copy "+from.URL+" to", u.URL, func(core *minio.Core, bucket, key string) error {
		part, err := core.CopyObjectPart(ctx, fromBucket, fromKey, bucket, key, u.ID, number, offset, length, condition)
		if lacksCopy(err) {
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
