package task

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// spoolMemory is how much a spool holds before it needs a file.
const spoolMemory = 128 << 10

// A spool keeps bytes to be read again: the latest in memory, and the others in a scratch file.
type spool struct {
	dir    string
	file   *shuffle.ScratchFile // nil until it is needed
	stored int64
	latest []byte
}

func (a *Attempt) newSpool() *spool { return &spool{dir: a.task.Scratch} }

func (s *spool) size() int64 { return s.stored + int64(len(s.latest)) }

func (s *spool) Write(p []byte) (int, error) {
	if len(s.latest)+len(p) <= spoolMemory {
		s.latest = append(s.latest, p...)
		return len(p), nil
	}
	if s.file == nil {
		file, err := shuffle.NewScratchFile(s.dir)
		if err != nil {
			return 0, err
		}
		s.file = &file
	}
	for _, data := range [][]byte{s.latest, p} {
		if _, err := s.file.WriteAt(data, s.stored); err != nil {
			return 0, err
		}
		s.stored += int64(len(data))
	}
	s.latest = s.latest[:0]
	return len(p), nil
}

func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	progress.Note()
	if offset < s.stored {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.stored-offset)], offset); err != nil {
			return n, err
		}
	}
	if rest := offset + int64(n) - s.stored; n < len(p) && rest < int64(len(s.latest)) {
		n += copy(p[n:], s.latest[rest:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s *spool) reset() { s.stored, s.latest = 0, s.latest[:0] }

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // It has no name, so this only frees its space.
	}
}
