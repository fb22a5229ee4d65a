package storage

import (
	"cmp"
	"io"
	"math"
	"os"
)

// A Source is a stored file that is open for reading.
type Source interface {
	io.ReaderAt
	io.Closer
	Name() string
	Size() int64
	// Range returns a stream that starts at offset, holds at least length bytes, and lasts until Close. It is called
	// once. A stream that is an *os.File goes to the child as a descriptor, and any other through a pipe.
	Range(offset, length int64) (io.Reader, error)
}

// A Sink is a staged file or a shuffle file that is being written.
type Sink interface {
	// Stream takes the file's bytes, from start to end. An *os.File goes to the child as a descriptor.
	Stream() io.Writer
	// Finish follows the last write of an attempt that has succeeded. It makes a staged file durable, and returns the size.
	Finish() (size int64, err error)
	io.Closer
}

// SourceOf makes a Source of a local file that has just been opened.
func SourceOf(file *os.File, err error) (Source, error) {
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	return fileSource{file, info.Size()}, nil
}

type fileSource struct {
	*os.File
	size int64
}

func (f fileSource) Size() int64 { return f.size }

func (f fileSource) Range(offset, _ int64) (io.Reader, error) {
	_, err := f.Seek(offset, io.SeekStart)
	return f.File, err
}

// SinkOf makes a Sink of a local file that has just been created, and need not outlast a power cut.
func SinkOf(file *os.File, err error) (Sink, error) {
	if err != nil {
		return nil, err
	}
	return fileSink{file}, nil
}

type fileSink struct{ *os.File }

func (f fileSink) Stream() io.Writer { return f.File }

func (f fileSink) Finish() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Read returns a source from an offset on: at least length bytes or, if that is 0, all the rest. Closing the reader closes
// the source, and so does a failure.
func Read(source Source, offset, length int64) (io.ReadCloser, error) {
	stream, err := source.Range(offset, min(cmp.Or(length, math.MaxInt64), source.Size()-offset))
	if err != nil {
		source.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{stream, source}, nil
}

// ReadWhole is Read for all of a source that has just been opened.
func ReadWhole(source Source, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	return Read(source, 0, 0)
}
