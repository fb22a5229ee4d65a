package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// A Blob is a file that a client stores for its job: the plan, code, input from a pipe, or a chunk of an input file's copy.
type Blob struct {
	// Digest is its name: the SHA-256 of its content, in hex, or for a chunk CopyPrefix and that of its file's description.
	Digest string
	Size   int64
	Open   func() (io.ReadCloser, error)
}

// CopyPrefix starts the names of chunks.
const CopyPrefix = "input-"

const (
	// blobsAtOnce overlaps the round trips and syncs of small blobs.
	blobsAtOnce = 32
	// chunkBytesAtOnce bounds the memory that chunks in flight take, and the work that an interruption loses.
	chunkBytesAtOnce = 256 << 20
	// copyBuffer makes for few reads and writes, each of which may be a round trip to a file server.
	copyBuffer = 1 << 20
)

// IsChunk reports whether the blob is a part of an input file's copy.
func (b Blob) IsChunk() bool { return strings.HasPrefix(b.Digest, CopyPrefix) }

// NewBlob reads the content once, for its digest and size.
func NewBlob(open func() (io.ReadCloser, error)) (Blob, int64, error) {
	content, err := open()
	if err != nil {
		return Blob{}, 0, err
	}
	defer content.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	return Blob{Digest: hex.EncodeToString(sum.Sum(nil)), Size: size, Open: open}, size, err
}

// BlobOf keeps data, which must not change.
func BlobOf(data []byte) Blob {
	sum := sha256.Sum256(data)
	return Blob{
		Digest: hex.EncodeToString(sum[:]),
		Size:   int64(len(data)),
		Open:   func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// DistinctBlobs returns each blob once, having checked that its digest can be a file's name.
func DistinctBlobs(blobs []Blob) (distinct []Blob, err error) {
	seen := map[string]bool{}
	for _, blob := range blobs {
		if err := CheckName(blob.Digest); err != nil {
			return nil, err
		}
		if !seen[blob.Digest] {
			distinct = append(distinct, blob)
		}
		seen[blob.Digest] = true
	}
	return distinct, nil
}

// MissingAmong returns the blobs that are not stored, and the chunks that have the wrong size.
// stored has the size of each file among the job's blobs.
func MissingAmong(blobs []Blob, stored map[string]int64) (missing []Blob, err error) {
	blobs, err = DistinctBlobs(blobs)
	for _, blob := range blobs {
		size, found := stored[blob.Digest]
		if !found || blob.IsChunk() && size != blob.Size {
			missing = append(missing, blob)
		}
	}
	return missing, err
}

// StoreEach calls store for many blobs at once, in their order, and stops at the first error.
func StoreEach(ctx context.Context, blobs []Blob, store func(context.Context, Blob) error) error {
	window := semaphore.NewWeighted(chunkBytesAtOnce)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(blobsAtOnce)
	for _, blob := range blobs {
		weight := min(blob.Size, chunkBytesAtOnce)
		if err := window.Acquire(groupCtx, weight); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer window.Release(weight)
			return store(groupCtx, blob)
		})
	}
	return group.Wait()
}

// CopyTo writes the content, and then fails if that no longer matches the digest. A chunk's reader makes its own check.
func (b Blob) CopyTo(to io.Writer) error {
	content, err := b.Open()
	if err != nil {
		// This drops fs.ErrNotExist, which Take would read as a rival's removal of its own files.
		return Unfit(err)
	}
	defer content.Close()
	if b.IsChunk() {
		onlyWrites := struct{ io.Writer }{to} // A file's own ReadFrom would ignore the buffer.
		_, err = io.CopyBuffer(onlyWrites, content, make([]byte, min(b.Size+1, copyBuffer)))
		return err
	}
	name := "a file of the job"
	if file, ok := content.(interface{ Name() string }); ok {
		name = file.Name()
	}
	_, err = io.Copy(to, &verifier{content, sha256.New(), b.Digest, Permanent("%s changed while the job was starting", name)})
	return err
}

// ReadBlob reads a stored blob. If the content does not match the digest, the last read fails instead of returning io.EOF.
func ReadBlob(ctx context.Context, from JobOutput, digest string) (io.ReadCloser, error) {
	source, err := from.OpenBlob(ctx, digest)
	if err != nil {
		return nil, err
	}
	content, err := Read(source, 0, 0)
	if err != nil {
		return nil, err
	}
	return &verifier{content, sha256.New(), digest, Permanent("%s is corrupt: its content does not match its name", source.Name())}, nil
}

// A verifier ends with the error mismatch unless what it has read has the digest.
type verifier struct {
	io.ReadCloser
	sum      hash.Hash
	digest   string
	mismatch error
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.sum.Write(p[:n])
	switch {
	case !errors.Is(err, io.EOF):
		return n, Unfit(err)
	case hex.EncodeToString(v.sum.Sum(nil)) != v.digest:
		return n, v.mismatch
	}
	return n, io.EOF
}
