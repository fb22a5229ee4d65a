package storage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
)

// A Blob is a file that a client stores for its job, named by its content: the plan, code, or input from a pipe.
type Blob struct {
	// Digest is the SHA-256, in hex.
	Digest string
	Open   func() (io.ReadCloser, error)
}

// NewBlob reads the content once, for its digest and size.
func NewBlob(open func() (io.ReadCloser, error)) (Blob, int64, error) {
	content, err := open()
	if err != nil {
		return Blob{}, 0, err
	}
	defer content.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	return Blob{Digest: hex.EncodeToString(sum.Sum(nil)), Open: open}, size, err
}

// BlobOf keeps data, which must not change.
func BlobOf(data []byte) Blob {
	sum := sha256.Sum256(data)
	return Blob{
		Digest: hex.EncodeToString(sum[:]),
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

// CopyTo writes the content, and then fails if that no longer matches the digest.
func (b Blob) CopyTo(to io.Writer) error {
	content, err := b.Open()
	if err != nil {
		// This drops fs.ErrNotExist, which Take would read as a rival's removal of its own files.
		return Unfit(err)
	}
	defer content.Close()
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
