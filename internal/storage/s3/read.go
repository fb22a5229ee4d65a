package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// maxSmall bounds what ReadAll takes into memory. The ETags of 10,000 parts fit.
const maxSmall = 4 << 20

// ReadAll reads a small object.
func (c *Client) ReadAll(ctx context.Context, url string) (data []byte, etag string, err error) {
	err = c.call(ctx, "read", url, func(core *minio.Core, bucket, key string) error {
		body, info, _, err := core.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		etag = info.ETag
		data, err = io.ReadAll(io.LimitReader(body, maxSmall+1))
		if len(data) > maxSmall {
			return fmt.Errorf("%w: it has over %d bytes", ErrSize, maxSmall)
		}
		return err
	})
	return data, etag, err
}

// Tail describes an object and reads its last n bytes, or all of a shorter one, in one request.
func (c *Client) Tail(ctx context.Context, url string, n int64) (object Object, tail []byte, err error) {
	err = c.call(ctx, "read", url, func(core *minio.Core, bucket, key string) error {
		var options minio.GetObjectOptions
		options.Set("Range", fmt.Sprint("bytes=-", n))
		body, info, header, err := core.GetObject(ctx, bucket, key, options)
		if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
			// It is empty or, to some servers, too short.
			body, info, header, err = core.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		}
		if err != nil {
			return err
		}
		defer body.Close()
		start, size := contentRange(header, info)
		if size < 0 || start > max(0, size-n) {
			return fmt.Errorf("%w: the server sent another range than was asked for, or no size", ErrSize)
		}
		if _, err := io.CopyN(io.Discard, body, max(0, size-n-start)); err != nil {
			return err
		}
		object = Object{URL: url, ETag: info.ETag, Size: size}
		tail = make([]byte, min(n, size))
		_, err = io.ReadFull(body, tail)
		return err
	})
	return object, tail, err
}

// contentRange returns where a reply's body starts in its object, and the size of that, or -1 if it does not say.
func contentRange(header http.Header, info minio.ObjectInfo) (start, size int64) {
	var end int64
	if _, err := fmt.Sscanf(header.Get("Content-Range"), "bytes %d-%d/%d", &start, &end, &size); err != nil {
		return 0, info.Size
	}
	return start, size
}

// Read returns a range of one version of an object. After a cut connection it goes on where it was. It asks for nothing
// until it is read, and fails with ErrChanged rather than give a byte of another version, and with ErrSize if the
// server sends more or fewer bytes than the object was listed with.
func (c *Client) Read(ctx context.Context, object Object, offset, length int64) io.ReadCloser {
	return &reader{client: c, ctx: ctx, object: object, offset: offset, end: min(offset+length, object.Size)}
}

type reader struct {
	client      *Client
	ctx         context.Context
	object      Object
	offset, end int64
	body        io.ReadCloser
	// openedAt is the offset at which body began.
	openedAt int64
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.offset >= r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.offset)]
	err = r.client.call(r.ctx, "read", r.object.URL, func(core *minio.Core, bucket, key string) (err error) {
		if r.body == nil {
			if r.body, err = r.open(core, bucket, key); err != nil {
				return err
			}
			r.openedAt = r.offset
		}
		n, err = r.readBody(p)
		return err
	})
	r.offset += int64(n)
	return n, err
}

// readBody never returns io.EOF, which a caller could take for the end of the range.
func (r *reader) readBody(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if err == nil && r.offset+int64(n) == r.object.Size {
		if extra, _ := io.ReadFull(r.body, make([]byte, 1)); extra > 0 {
			r.Close()
			return 0, r.wrongSize("more")
		}
	}
	if err != nil {
		r.Close()
	}
	switch {
	case n > 0:
		return n, nil
	case err == io.EOF && r.offset == r.openedAt:
		return 0, r.wrongSize("fewer")
	case err == io.EOF:
		return 0, errEndedEarly
	}
	return 0, err
}

var errEndedEarly = errors.New("the reply ended early")

func (r *reader) wrongSize(sent any) error {
	return fmt.Errorf("%w: the listing said %d bytes, and the server has %v", ErrSize, r.object.Size, sent)
}

// open sends no If-Match, which servers ignore or misread. The reply's ETag says as much.
func (r *reader) open(core *minio.Core, bucket, key string) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", r.offset, r.end-1))
	body, info, header, err := core.GetObject(r.ctx, bucket, key, options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return nil, ErrChanged
	}
	if err != nil {
		return nil, err
	}
	start, size := contentRange(header, info)
	switch {
	case info.ETag != r.object.ETag:
		err = ErrChanged
	case size >= 0 && size != r.object.Size:
		err = r.wrongSize(size)
	case start > r.offset:
		err = fmt.Errorf("the server sent the bytes from %d, and was asked for those from %d", start, r.offset)
	default: // Not every server honours Range.
		_, err = io.CopyN(io.Discard, body, r.offset-start)
		if errors.Is(err, io.EOF) {
			err = r.wrongSize("fewer")
		}
	}
	if err != nil {
		body.Close()
		return nil, err
	}
	return body, nil
}

func (r *reader) Close() error {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
	return nil
}
