package format

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const unknownSize = -1

// A source reads a file's stored bytes, up to the size that was planned. It keeps its own error, because a decoder
// may report a failure of the storage as corrupt data.
type source struct {
	stream io.Reader
	name   string
	size   int64
	offset int64 // where in the file the stream begins
	read   atomic.Int64
	err    error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	at := s.offset + s.read.Load()
	if s.size != unknownSize {
		if at >= s.size {
			return 0, io.EOF
		}
		p = p[:min(int64(len(p)), s.size-at)]
	}
	n, err := s.stream.Read(p)
	progress.Note()
	s.read.Add(int64(n))
	at += int64(n)
	switch {
	case err == nil:
		return n, nil
	case err != io.EOF:
		s.err = storageError(s.name, err)
	case at < s.size:
		s.err = Errorf("%s changed during the job: it had %d bytes, and now has no byte at offset %d", s.name, s.size, at)
	default:
		return n, io.EOF
	}
	return n, s.err
}

func storageError(name string, err error) error {
	if _, classified := errors.AsType[*model.Problem](err); classified {
		return fmt.Errorf("cannot read %s: %w", name, err)
	}
	return fmt.Errorf("%w: %w", model.Problemf(model.Problem_CLASS_UNFIT, "cannot read %s", name), err)
}
