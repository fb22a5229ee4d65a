package inputfile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A job with Policy.upload reads a copy of each local file. The copy is a series of blobs, its chunks, so that a huge
// file is sent in parallel, and an upload that was cut short keeps most of it. A chunk's name follows from what the plan
// says of the file. So nothing is read to learn it, and the plan and the tasks' fingerprints are the same with and without it.

// ChunkSize is the size of all of a copy's chunks but the last.
const ChunkSize = 64 << 20

// chunkName changes with anything that shows that a file has changed. Its text starts with the version of this scheme.
func chunkName(file *model.File, index int64) string {
	identity := fmt.Appendf(nil, "1 %d %d %d %d %d %s", index, file.Size, file.ModifiedAt, file.Inode, file.ChangedAt, file.Path)
	return fmt.Sprintf("%s%x", storage.CopyPrefix, sha256.Sum256(identity))
}

func chunkLength(file *model.File, index int64) int64 {
	return min(ChunkSize, file.Size-index*ChunkSize)
}

// Chunks returns the blobs that make up a listed file's copy. An empty file has none.
// If the file is no longer as it was listed, a chunk's last read fails instead of returning io.EOF.
func Chunks(ctx context.Context, file *model.File) (chunks []storage.Blob) {
	for index := int64(0); index*ChunkSize < file.Size; index++ {
		length := chunkLength(file, index)
		open := func() (io.ReadCloser, error) {
			content, err := Read(ctx, file, index*ChunkSize, length)
			if err != nil {
				return nil, duringUpload(err)
			}
			o := &original{ctx: ctx, file: file, offset: index * ChunkSize, Closer: content}
			o.rest = io.LimitedReader{R: content, N: length}
			return o, nil
		}
		chunks = append(chunks, storage.Blob{Digest: chunkName(file, index), Size: length, Open: open})
	}
	return chunks
}

// An original reads one chunk's bytes from the file itself.
type original struct {
	io.Closer
	ctx    context.Context
	file   *model.File
	offset int64
	rest   io.LimitedReader
}

func (o *original) Read(p []byte) (int, error) {
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := o.rest.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if err := checkCopied(o.ctx, o.file, o.offset, min(o.offset+ChunkSize, o.file.Size)); err != nil {
		return n, duringUpload(err)
	}
	if o.rest.N > 0 {
		return n, duringUpload(&storage.ChangedError{Path: o.file.Path, How: "was cut short"})
	}
	return n, io.EOF
}

func duringUpload(err error) error {
	if changed, ok := errors.AsType[*storage.ChangedError](err); ok {
		return storage.Permanent("%s", changed.Describe("before it had been uploaded"))
	}
	return err
}

// OpenCopy opens the copy of a listed file in a job's directory.
func OpenCopy(ctx context.Context, in storage.JobOutput, file *model.File) (storage.Source, error) {
	c := &copySource{ctx: ctx, in: in, file: file}
	if 0 < file.Size && file.Size <= ChunkSize {
		return c.openChunk(0) // A child can then read it directly.
	}
	return c, nil
}

// A copySource reads a copy of any number of chunks, and opens each only when it gets there.
type copySource struct {
	ctx  context.Context
	in   storage.JobOutput
	file *model.File
	// stream is what Range has returned.
	stream chunkReader
}

func (c *copySource) Name() string { return c.file.Path }
func (c *copySource) Size() int64  { return c.file.Size }
func (c *copySource) Close() error { return c.stream.closeChunk() }

func (c *copySource) Range(offset, length int64) (io.Reader, error) {
	c.stream = c.read(offset, length)
	return &c.stream, nil
}

func (c *copySource) ReadAt(p []byte, offset int64) (int, error) {
	stream := c.read(offset, int64(len(p)))
	defer func() { _ = stream.closeChunk() }() // It was only read.
	n, err := io.ReadFull(&stream, p[:max(0, stream.end-offset)])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (c *copySource) read(offset, length int64) chunkReader {
	return chunkReader{source: c, offset: offset, end: min(offset+length, c.file.Size)}
}

func (c *copySource) openChunk(index int64) (storage.Source, error) {
	const advice = "run the job's command again, which uploads it"
	chunk, err := c.in.OpenBlob(c.ctx, chunkName(c.file, index))
	switch {
	case model.AsProblem(err, model.Problem_CLASS_UNFIT).GetClass() == model.Problem_CLASS_PERMANENT:
		return nil, storage.Permanent("there is no copy of %s (%v): %s", c.file.Path, err, advice)
	case err != nil:
		return nil, err
	case chunk.Size() != chunkLength(c.file, index):
		chunk.Close()
		return nil, storage.Permanent("the copy of %s is damaged: %s", c.file.Path, advice)
	}
	return chunk, nil
}

// A chunkReader reads the bytes of a copy from offset to end.
type chunkReader struct {
	source      *copySource
	offset, end int64
	// chunk is nil between chunks. Otherwise it is read up to chunkEnd.
	chunk    io.ReadCloser
	chunkEnd int64
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.offset >= r.end {
		return 0, io.EOF
	}
	if r.chunk == nil {
		if err := r.openChunk(); err != nil {
			return 0, err
		}
	}
	n, err := r.chunk.Read(p[:min(int64(len(p)), r.chunkEnd-r.offset)])
	r.offset += int64(n)
	switch {
	case r.offset == r.chunkEnd:
		return n, r.closeChunk()
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *chunkReader) openChunk() error {
	index := r.offset / ChunkSize
	chunk, err := r.source.openChunk(index)
	if err != nil {
		return err
	}
	r.chunkEnd = min((index+1)*ChunkSize, r.end)
	r.chunk, err = storage.Read(chunk, r.offset%ChunkSize, r.chunkEnd-r.offset)
	return err
}

func (r *chunkReader) closeChunk() error {
	chunk := r.chunk
	r.chunk = nil
	if chunk == nil {
		return nil
	}
	return chunk.Close()
}
