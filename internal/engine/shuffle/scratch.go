package shuffle

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// scratch holds sorted runs. All the runs of one pass share a file, so they take one descriptor, and the file is closed,
// which frees its space, once they have been read. It has no name, so a killed process leaves nothing behind.
type scratch struct {
	dir   string
	files []*scratchFile
	// current is the file that takes new runs, or nil.
	current *scratchFile
	runs    int64
}

type scratchFile struct {
	*os.File
	size   int64
	unread int // runs
}

// A source opens a sorted run or segment.
type source func() (*blockReader, error)

// write stores what fill produces as a run. fill's error comes back unchanged.
func (s *scratch) write(buf []byte, largestRecord int, fill func(*blockWriter) error) (source, error) {
	if s.current == nil {
		if err := s.create(); err != nil {
			return nil, s.wrapError(err)
		}
	}
	file := s.current
	w := blockWriter{to: file, buf: buf, largestRecord: largestRecord}
	if err := fill(&w); err != nil {
		return nil, err
	}
	w.endSegment()
	if err := w.close(); err != nil {
		return nil, s.wrapError(err)
	}
	start, length := file.size, w.written
	file.size += length
	file.unread++
	s.runs++
	return func() (*blockReader, error) {
		return &blockReader{from: run{io.NewSectionReader(file, start, length), file}, length: length, wrapError: s.wrapError}, nil
	}, nil
}

func (s *scratch) create() error {
	file, err := createNameless(s.dir)
	if err != nil {
		return err
	}
	s.current = &scratchFile{File: file}
	s.files = append(s.files, s.current)
	return nil
}

func createNameless(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// A ScratchFile holds what else does not fit in a task's memory. It goes away when it is closed. What goes wrong in reading
// or writing it is a ScratchError.
type ScratchFile struct {
	file *os.File
	dir  string
}

// NewScratchFile creates one in dir.
func NewScratchFile(dir string) (ScratchFile, error) {
	file, err := createNameless(dir)
	f := ScratchFile{file, dir}
	return f, f.wrapError(err)
}

func (f ScratchFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	return n, f.wrapError(err)
}

func (f ScratchFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	return n, f.wrapError(err)
}

func (f ScratchFile) Close() error { return f.file.Close() }

func (f ScratchFile) wrapError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return &ScratchError{f.dir, err}
}

// endPass must come between writing a run and reading it.
func (s *scratch) endPass() { s.current = nil }

func (s *scratch) wrapError(err error) error { return &ScratchError{s.dir, err} }

func (s *scratch) close() {
	for _, file := range s.files {
		_ = file.Close() // most are closed already
	}
	s.files, s.current = nil, nil
}

type run struct {
	io.Reader
	file *scratchFile
}

func (r run) Close() error {
	r.file.unread--
	if r.file.unread > 0 {
		return nil
	}
	return r.file.Close()
}

// A ScratchError is trouble with this machine's scratch directory, such as a full disk, and not with the records.
type ScratchError struct {
	Dir string
	Err error
}

func (e *ScratchError) Error() string {
	return fmt.Sprintf("cannot use the scratch directory %s: %v", e.Dir, e.Err)
}

func (e *ScratchError) Unwrap() error { return e.Err }
