package storage

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
)

// A Blob is a file that a job needs, named by its content.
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

// OpenBlob reads a blob that Take stored. If the content is wrong, the last read fails instead of returning io.EOF.
func (j *Job) OpenBlob(digest string) (io.ReadCloser, error) {
	file, err := j.openBlob(digest)
	if err != nil {
		return nil, err
	}
	return verifyStored(file, file.Name(), digest), nil
}

func verifyStored(content io.ReadCloser, name, digest string) io.ReadCloser {
	return verify(content, digest, permanent("%s is corrupt: its content does not match its name", name))
}

func (j *Job) openBlob(digest string) (*os.File, error) {
	if err := checkName(digest); err != nil {
		return nil, err
	}
	file, err := j.disk.open(filepath.Join(j.inDir(blobsName), digest))
	return file, j.explain(err)
}

func (j *Job) writeBlob(path string, blob Blob) error {
	content, err := blob.read()
	if err != nil {
		return err
	}
	defer content.Close()
	return j.disk.write(path, j.privateFileMode(), content)
}

// read fails at its end if the content is not what it was.
func (b Blob) read() (io.ReadCloser, error) {
	content, err := b.Open()
	if err != nil {
		return nil, unfit(err) // Flattened, or a missing source would pass for a draft that was swept away.
	}
	name := "a file of the job"
	if file, ok := content.(interface{ Name() string }); ok {
		name = file.Name()
	}
	return verify(content, b.Digest, permanent("%s changed while the job was starting", name)), nil
}

type verifier struct {
	io.ReadCloser
	sum      hash.Hash
	digest   string
	mismatch error
}

func verify(content io.ReadCloser, digest string, mismatch error) io.ReadCloser {
	return &verifier{ReadCloser: content, sum: sha256.New(), digest: digest, mismatch: mismatch}
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.sum.Write(p[:n])
	switch {
	case !errors.Is(err, io.EOF):
		return n, unfit(err)
	case hex.EncodeToString(v.sum.Sum(nil)) != v.digest:
		return n, v.mismatch
	}
	return n, io.EOF
}

// checkName refuses an id or a digest that would lead out of its directory.
func checkName(name string) error {
	if name == "." || !filepath.IsLocal(name) || filepath.Base(name) != name {
		return permanent("%q cannot name a job or a blob", name)
	}
	return nil
}
