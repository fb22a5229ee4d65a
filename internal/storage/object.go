package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// tailSize holds the index of a shuffle file of a thousand partitions, so that a segment takes two requests.
const tailSize = 16 << 10

// An objectSource is one version of an object.
type objectSource struct {
	ctx    context.Context
	client *s3.Client
	object s3.Object
	// tail is as much of its end as has been read already.
	tail []byte
	// gone explains why that version is not there.
	gone func() error
	open io.Closer
}

// openObject opens whatever version is there.
func openObject(ctx context.Context, client *s3.Client, url string, gone func() error) (_ *objectSource, err error) {
	s := &objectSource{ctx: ctx, client: client, gone: gone}
	if s.object, s.tail, err = client.Tail(ctx, url, tailSize); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// Unsigned has S3 be read without credentials. The files that are listed with it say so to the workers.
func Unsigned(ctx context.Context) context.Context { return s3.Unsigned(ctx) }

// inputObject asks for nothing yet: each read checks that the object is as it was listed.
func inputObject(ctx context.Context, file *model.File) (*objectSource, error) {
	if file.Unsigned {
		ctx = s3.Unsigned(ctx)
	}
	client, err := clientFor(file.Path)
	return &objectSource{
		ctx: ctx, client: client, object: s3.Object{URL: file.Path, ETag: file.Etag, Size: file.Size},
		gone: func() error {
			// To some servers, what is missing merely fails the condition.
			if _, now := client.Stat(ctx, file.Path); errors.Is(now, fs.ErrNotExist) {
				return &ChangedError{Path: file.Path, How: "was removed"}
			}
			return &ChangedError{Path: file.Path, How: "changed"}
		},
	}, unfit(err)
}

func (s *objectSource) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, s3.ErrChanged) {
		return s.gone()
	}
	if errors.Is(err, s3.ErrArchived) || errors.Is(err, s3.ErrSize) {
		return permanent("%v", err)
	}
	return unfit(err)
}

func (s *objectSource) unchanged() error {
	now, err := s.client.Stat(s.ctx, s.object.URL)
	if err == nil && (now.ETag != s.object.ETag || now.Size >= 0 && now.Size != s.object.Size) {
		err = s3.ErrChanged
	}
	return s.explain(err)
}

func (s *objectSource) Name() string { return s.object.URL }
func (s *objectSource) Size() int64  { return s.object.Size }

func (s *objectSource) stream(offset, length int64) io.ReadCloser {
	if before := s.Size() - int64(len(s.tail)); offset >= before {
		return io.NopCloser(io.NewSectionReader(bytes.NewReader(s.tail), offset-before, length))
	}
	return objectStream{s.client.Read(s.ctx, s.object, offset, length), s}
}

func (s *objectSource) Range(offset, length int64) (io.Reader, error) {
	stream := s.stream(offset, length)
	s.open = stream
	return stream, nil
}

func (s *objectSource) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	stream := s.stream(offset, int64(len(p)))
	defer stream.Close()
	n, err := io.ReadFull(stream, p)
	if err == io.ErrUnexpectedEOF { // A cut connection's would be wrapped.
		err = io.EOF
	}
	return n, err
}

func (s *objectSource) Close() error {
	if s.open == nil {
		return nil
	}
	return s.open.Close()
}

type objectStream struct {
	io.ReadCloser
	source *objectSource
}

func (s objectStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, s.source.explain(err)
}
