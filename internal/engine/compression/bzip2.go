package compression

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
)

const (
	errRandomizedBzip2 = bzip2.StructuralError("deprecated randomized files")
	// errNoNextBzip2 means that a stream has ended well, and that the two bytes after it do not begin another.
	errNoNextBzip2 = bzip2.StructuralError("bad magic value in continuation file")
)

func decodeBzip2(stored *bufio.Reader) (io.ReadCloser, error) {
	start := func() (io.Reader, error) {
		in := &bzip2Input{Reader: stored}
		return bzip2Streams{in: in, text: bzip2.NewReader(in)}, nil
	}
	return io.NopCloser(&members{stored: stored, start: start}), nil
}

// bzip2Input remembers the last two bytes that the decoder took. It adds two zeros to the file, so that the last
// stream always ends in errNoNextBzip2. Otherwise one byte of padding would give the same error as a truncated file.
type bzip2Input struct {
	*bufio.Reader
	previous, last byte
	zerosAdded     int
}

func (in *bzip2Input) ReadByte() (byte, error) {
	b, err := in.Reader.ReadByte()
	if err == io.EOF && in.zerosAdded < 2 {
		in.zerosAdded++
		b, err = 0, nil
	}
	in.previous, in.last = in.last, b
	return b, err
}

// bzip2Streams reads up to the next padding, which the library takes for an error.
type bzip2Streams struct {
	in   *bzip2Input
	text io.Reader
}

func (s bzip2Streams) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	switch {
	case errors.Is(err, errNoNextBzip2) && isPadding(s.in.previous):
		if s.in.zerosAdded == 0 {
			_ = s.in.UnreadByte() // It follows a ReadByte, and so cannot fail.
		}
		return n, io.EOF
	case err != nil && s.in.zerosAdded > 0:
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}
