package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// S3 takes 10,000 parts of 5 MiB to 5 GiB, of which the last may be smaller.
const (
	maxParts      = 10_000
	maxPartSize   = 5 << 30
	firstPartSize = 8 << 20
	// equalParts is how many parts have the first size. R2 takes no upload whose parts differ, so they grow only when
	// they must.
	equalParts = 8000
	// doubleEvery lets the other parts hold over 5 TiB.
	doubleEvery = 125
	// WriterMemory is for the part being filled and those being sent. A larger part is held alone.
	WriterMemory = 32 << 20
)

func (c *Client) partSize(index int) int {
	if index < equalParts {
		return int(c.firstPartSize)
	}
	doublings := 1 + (index-equalParts)/doubleEvery
	return int(min(c.firstPartSize<<doublings, maxPartSize))
}

// A Writer fills an upload, and sends each part while the next is written.
type Writer struct {
	client *Client
	upload *Upload
	ctx    context.Context
	stop   context.CancelCauseFunc
	sends  errgroup.Group
	memory *semaphore.Weighted
	part   []byte
	etags  []*string
}

// Write returns a writer, which must be closed.
func (c *Client) Write(ctx context.Context, u *Upload) *Writer {
	w := &Writer{client: c, upload: u, memory: semaphore.NewWeighted(WriterMemory)}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	w.memory.TryAcquire(c.firstPartSize)
	return w
}

func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(w.part) == w.client.partSize(len(w.etags)) {
			if err := w.nextPart(); err != nil {
				return len(p) - len(rest), err
			}
		}
		n := min(len(rest), w.client.partSize(len(w.etags))-len(w.part))
		w.part = append(w.part, rest[:n]...)
		rest = rest[n:]
	}
	return len(p), nil
}

// nextPart sends a full part, and waits for room for another.
func (w *Writer) nextPart() error {
	if len(w.etags) == maxParts-1 {
		return fmt.Errorf("%s is too large for S3", w.upload.URL)
	}
	held := min(len(w.part), WriterMemory)
	send := w.endPart()
	w.sends.Go(func() error {
		defer w.memory.Release(int64(held))
		return send()
	})
	size := w.client.partSize(len(w.etags))
	if err := w.memory.Acquire(w.ctx, int64(min(size, WriterMemory))); err != nil {
		return context.Cause(w.ctx)
	}
	w.part = make([]byte, 0, size)
	return nil
}

// endPart ends the part that is being filled, and returns a function that sends it.
func (w *Writer) endPart() (send func() error) {
	data := w.part
	etag := new(string)
	w.part = nil
	w.etags = append(w.etags, etag)
	w.upload.Size += int64(len(data))
	number := len(w.etags)
	return func() error {
		// The checksum guards the bytes. An empty part is sent in signed chunks, since gofakes3 takes it no other way.
		options := minio.PutObjectPartOptions{Md5Base64: checksum(data), DisableContentSha256: len(data) > 0}
		err := w.client.call(w.ctx, "send a part of", w.upload.URL, func(core *minio.Core, bucket, key string) error {
			put := func() (minio.ObjectPart, error) {
				return core.PutObjectPart(w.ctx, bucket, key, w.upload.ID, number, bytes.NewReader(data), int64(len(data)), options)
			}
			part, err := put()
			if !options.DisableContentSha256 && minio.ToErrorResponse(err).Code == "InvalidRequest" {
				options.DisableContentSha256 = true // SeaweedFS without authentication takes no signed chunks.
				part, err = put()
			}
			*etag = part.ETag
			return err
		})
		if err != nil {
			w.stop(err)
		}
		return err
	}
}

// Finish sends the rest, and leaves the upload ready to be completed. An empty object has one empty part.
func (w *Writer) Finish() error {
	send := w.endPart()
	lastErr := send()
	earlierErr := w.sends.Wait()
	if lastErr != nil || earlierErr != nil {
		return context.Cause(w.ctx)
	}
	for _, etag := range w.etags {
		w.upload.ETags = append(w.upload.ETags, *etag)
	}
	return nil
}

// Close stops whatever is still being sent.
func (w *Writer) Close() {
	w.stop(nil)
	_ = w.sends.Wait() // Finish reports it.
}

func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}
