package jsonl

import (
	"bytes"
	"errors"
	"io"
)

const (
	// blockSize makes system calls rare, while a block still fits in a core's own cache.
	blockSize = 128 << 10
	// smallestBlock is for a short piece, whose last line most often ends soon after it.
	smallestBlock = 4 << 10
)

// An input holds the next bytes of a text, and knows where they are in it.
type input struct {
	io.ReadCloser
	buf     []byte
	pending []byte // the part of buf that is read but not yet used
	drained bool   // the text has no more bytes

	// Where pending is: its offset, its line, and the offset at which that line starts.
	offset, line, lineStart int64
}

// newInput reads a text that is at offset. About size bytes of it are wanted.
func newInput(text io.ReadCloser, offset, size int64) *input {
	buf := make([]byte, min(size+smallestBlock, blockSize))
	return &input{ReadCloser: text, buf: buf, offset: offset, line: 1, lineStart: offset}
}

// fill reads at least as much again as is pending, so that scanning a row anew after each fill takes linear time. It stops
// short of that only once more than limit bytes are pending.
func (in *input) fill(limit int) error {
	held := len(in.pending)
	if size := min(2*held, limit+smallestBlock); size > len(in.buf) {
		in.buf = make([]byte, size)
	}
	copy(in.buf, in.pending)
	// After a long row, reads go back to the size that the cache holds.
	end := min(max(2*held, blockSize), len(in.buf))
	var err error
	for held < end && err == nil {
		var n int
		n, err = in.Read(in.buf[held:end])
		held += n
	}
	in.pending = in.buf[:held]
	if errors.Is(err, io.EOF) {
		in.drained = true
		return nil
	}
	return err
}

// advance moves past n pending bytes.
func (in *input) advance(n int) {
	if lines := bytes.Count(in.pending[:n], []byte{'\n'}); lines > 0 {
		in.line += int64(lines)
		in.lineStart = in.offset + int64(bytes.LastIndexByte(in.pending[:n], '\n')) + 1
	}
	in.pending = in.pending[n:]
	in.offset += int64(n)
}

// column is where pending starts in its line. It counts bytes, from 1.
func (in *input) column() int64 { return in.offset - in.lineStart + 1 }

// skipLine moves past the next newline. It gives up once it is past the offset stop, or else each of the pieces under a
// long line would read all the rest of it.
func (in *input) skipLine(stop int64) error {
	for {
		if i := bytes.IndexByte(in.pending, '\n'); i >= 0 {
			in.advance(i + 1)
			return nil
		}
		in.advance(len(in.pending))
		if in.drained || in.offset >= stop {
			return nil
		}
		if err := in.fill(0); err != nil {
			return err
		}
	}
}

// skipSpace moves past white space, after which nothing is pending only at the end of the text.
func (in *input) skipSpace() error {
	for {
		n := 0
		for n < len(in.pending) && isSpace(in.pending[n]) {
			n++
		}
		if n > 0 {
			in.advance(n)
		}
		if len(in.pending) > 0 || in.drained {
			return nil
		}
		if err := in.fill(0); err != nil {
			return err
		}
	}
}

// takeLine returns the next line without its newline. Of a line that is longer than limit it may return only the start,
// which is longer than limit too.
func (in *input) takeLine(limit int) ([]byte, error) {
	for {
		if end := bytes.IndexByte(in.pending, '\n'); end >= 0 {
			line := in.pending[:end]
			in.pending = in.pending[end+1:]
			in.offset += int64(end + 1)
			in.line++
			in.lineStart = in.offset
			return line, nil
		}
		if line := in.pending; in.drained || len(line) > limit {
			in.advance(len(line))
			return line, nil
		}
		if err := in.fill(limit); err != nil {
			return nil, err
		}
	}
}
