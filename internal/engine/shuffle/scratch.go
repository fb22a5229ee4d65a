package shuffle

import (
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
