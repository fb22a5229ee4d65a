package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// TailSize is how much of an object's end OpenObject reads at once. It holds the index of a shuffle file of a thousand
// partitions, so that a segment takes two requests.
const TailSize = 16 << 10

// An ObjectSource is the Source for one version of an object on S3.
type ObjectSource struct {
	ctx    context.Context
	client *s3.Client
	object s3.Object
	// tail is as much of its end as has been read already.
	tail []byte
	// whyGone returns the error to report when that version is not there.
	whyGone func() error
	// stream is what Range has opened.
	stream io.ReadCloser
}

// ListedObject makes no request. Each read checks that the object is still the version that was listed.
func ListedObject(ctx context.Context, client *s3.Client, object s3.Object, whyGone func() error) *ObjectSource {
	return &ObjectSource{ctx: ctx, client: client, object: object, whyGone: whyGone}
}

// OpenObject opens whatever version is there.
func OpenObject(ctx context.Context, client *s3.Client, url string, whyGone func() error) (Source, error) {
	object, tail, err := client.Tail(ctx, url, TailSize)
	source := ListedObject(ctx, client, object, whyGone)
	if err != nil {
		return nil, source.classify(err)
	}
	source.tail = tail
	return source, nil
}

func (s *ObjectSource) classify(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, s3.ErrChanged) {
		return s.whyGone()
	}
	if errors.Is(err, s3.ErrArchived) || errors.Is(err, s3.ErrSize) {
		return Permanent("%v", err)
	}
	return Unfit(err)
}

// Unchanged returns nil if the version is still there.
func (s *ObjectSource) Unchanged() error {
	now, err := s.client.Stat(s.ctx, s.object.URL)
	if err == nil && (now.ETag != s.object.ETag || now.Size >= 0 && now.Size != s.object.Size) {
		err = s3.ErrChanged
	}
	return s.classify(err)
}

// Name is the URL.
func (s *ObjectSource) Name() string { return s.object.URL }

// Size is the size of this version.
func (s *ObjectSource) Size() int64 { return s.object.Size }

func (s *ObjectSource) read(offset, length int64) io.ReadCloser {
	if before := s.Size() - int64(len(s.tail)); offset >= before {
		return io.NopCloser(io.NewSectionReader(bytes.NewReader(s.tail), offset-before, length))
	}
	return objectStream{s.client.Read(s.ctx, s.object, offset, length), s}
}

// Range asks the server for nothing until the stream is read.
func (s *ObjectSource) Range(offset, length int64) (io.Reader, error) {
	s.stream = s.read(offset, length)
	return s.stream, nil
}

func (s *ObjectSource) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	stream := s.read(offset, int64(len(p)))
	defer stream.Close()
	n, err := io.ReadFull(stream, p)
	if err == io.ErrUnexpectedEOF { // That error is wrapped if it comes from a cut connection.
		err = io.EOF
	}
	return n, err
}

// Close ends the request that Range has begun.
func (s *ObjectSource) Close() error {
	if s.stream == nil {
		return nil
	}
	return s.stream.Close()
}

type objectStream struct {
	io.ReadCloser
	source *ObjectSource
}

func (s objectStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, s.source.classify(err)
}
