package format

import (
	"bytes"
	"io"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// writeSize makes system calls rare, while the buffer is still in the cache when it is hashed and copied.
const writeSize = 256 << 10

var lineBuffers = sync.Pool{New: func() any { return new([writeSize + writeSize/8]byte) }}

// A LineWriter gathers lines into large writes. After an error it discards them.
type LineWriter struct {
	to     io.Writer
	pooled *[writeSize + writeSize/8]byte
	buf    []byte
	lines  int64
	raw    bool
	err    error
}

// NewLineWriter returns a LineWriter, which must be closed.
func NewLineWriter(to io.Writer) *LineWriter {
	pooled := lineBuffers.Get().(*[writeSize + writeSize/8]byte)
	return &LineWriter{to: to, pooled: pooled, buf: pooled[:0]}
}

// Raw reports whether the job has --raw, so that what a command writes need not be whole lines.
func (w *LineWriter) Raw() bool { return w.raw }

// Records counts the lines that have been added.
func (w *LineWriter) Records() int64 { return w.lines }

// Err returns the first error of writing.
func (w *LineWriter) Err() error { return w.err }

// Add writes a pair as one line.
func (w *LineWriter) Add(key, value []byte) {
	progress.Note()
	w.EndLine(AppendPair(w.buf, key, value))
}

// Buffer lets the caller build a line without a copy: append the line to the result, and pass that to EndLine.
func (w *LineWriter) Buffer() []byte { return w.buf }

// EndLine takes Buffer with a line appended, and adds the newline.
func (w *LineWriter) EndLine(buf []byte) {
	w.buf = append(buf, '\n')
	w.lines++
	if len(w.buf) >= writeSize {
		w.writeAligned()
	}
}

// Write adds bytes as they are. Unless the LineWriter is Raw, they should be whole lines.
func (w *LineWriter) Write(p []byte) (int, error) {
	progress.Note()
	block := p
	w.lines += int64(bytes.Count(block, newline))
	for len(block) > 0 {
		n := min(len(block), writeSize-len(w.buf))
		w.buf = append(w.buf, block[:n]...)
		block = block[n:]
		if len(w.buf) == writeSize {
			w.writeAligned()
		}
	}
	return len(p), w.err
}

// writeAligned keeps back what is past a multiple of writeSize: aligned writes let the page cache use large pages.
func (w *LineWriter) writeAligned() {
	whole := len(w.buf) - len(w.buf)%writeSize
	w.flush(w.buf[:whole])
	w.buf = append(w.pooled[:0], w.buf[whole:]...)
}

func (w *LineWriter) flush(p []byte) {
	if w.err == nil && len(p) > 0 {
		_, w.err = w.to.Write(p)
	}
}

// Close writes what is left, and leaves the underlying writer open.
func (w *LineWriter) Close() error {
	w.flush(w.buf)
	lineBuffers.Put(w.pooled)
	w.pooled, w.buf = nil, nil
	return w.err
}

// AppendPair appends a pair as a line, without the newline. A tab comes only before a value that is not empty.
func AppendPair(dst, key, value []byte) []byte {
	dst = append(dst, key...)
	if len(value) > 0 {
		dst = append(append(dst, '\t'), value...)
	}
	return dst
}
