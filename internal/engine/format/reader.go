package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// blockSize makes system calls rare, while a block still fits in a core's own cache.
	blockSize = 128 << 10
	// overshoot is how far a read goes past the piece, in the hope of finishing its last line.
	overshoot = 4 << 10
)

var buffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Reader hands out whole lines, many at a time.
type Reader struct {
	source     *source
	format     *compression.FileType // nil for plain text
	text       io.Reader             // the source, decoded
	closers    []io.Closer
	piece      *model.Piece // nil for a command's output
	maxRecord  int
	dropCR     bool
	transcoded bool
	digest     *xxh3.Hasher // nil if none is needed
	header     int64        // how many lines of the header come after this piece

	pooled     *[blockSize]byte
	buf        []byte // pooled, until a line outgrows it
	pending    []byte // the part of buf that is read but not handed out
	offset     int64  // of pending, in the text
	blockAt    int64  // the offset of the last block
	stop       int64  // a line that starts here or later is another piece's
	drained    bool   // text has no more bytes
	unfinished bool   // the last line has been given a newline
	err        error
}

func newReader(s *source, o Options) *Reader {
	const noLimit = math.MaxInt / 2
	pooled := buffers.Get().(*[blockSize]byte)
	buf := pooled[:cmp.Or(o.buffer, blockSize):cmp.Or(o.buffer, blockSize)]
	return &Reader{
		source: s, text: s, stop: math.MaxInt64, maxRecord: int(min(cmp.Or(o.MaxRecord, noLimit), noLimit)),
		pooled: pooled, buf: buf, pending: buf[:0],
	}
}

// Next returns one or more lines, each ending in '\n', or io.EOF after the last.
// The block is borrowed until the next call of Next or Close.
func (r *Reader) Next() (block []byte, err error) {
	if r.err == nil {
		r.blockAt = r.offset
		block, r.err = r.next()
		r.addToDigest(block)
	}
	return block, r.err
}

// Offset is where the block that Next returned begins, in the file's decompressed bytes.
func (r *Reader) Offset() int64 { return r.blockAt }

// Consumed is how many of the piece's stored bytes have been read. Any goroutine may call it.
func (r *Reader) Consumed() int64 {
	read := r.source.read.Load()
	if r.piece == nil {
		return read
	}
	return min(max(r.source.offset+read-r.piece.Offset, 0), r.piece.Length)
}

// Close frees the buffers, and closes the stream that Open opened. It is safe to repeat.
func (r *Reader) Close() (err error) {
	if r.pooled == nil {
		return nil
	}
	for _, c := range r.closers {
		err = errors.Join(err, c.Close())
	}
	buffers.Put(r.pooled)
	r.pooled, r.buf, r.pending, r.err = nil, nil, nil, os.ErrClosed
	return err
}

func (r *Reader) next() ([]byte, error) {
	if r.offset >= r.stop {
		return nil, io.EOF
	}
	for searched := 0; bytes.IndexByte(r.pending[searched:], '\n') < 0; {
		searched = len(r.pending)
		if r.drained {
			return r.takeUnfinishedLine()
		}
		if searched > r.maxRecord+len("\r") {
			return nil, r.tooLong(r.offset)
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	return r.takeLines()
}

// takeLines hands out the whole lines that are pending and start within the piece.
func (r *Reader) takeLines() ([]byte, error) {
	block := r.pending[:bytes.LastIndexByte(r.pending, '\n')+1]
	if owned := r.stop - r.offset; owned < int64(len(block)) {
		block = block[:int(owned)+bytes.IndexByte(block[owned-1:], '\n')]
	}
	if err := r.checkLengths(block); err != nil {
		return nil, err
	}
	r.advance(len(block))
	if r.dropCR {
		block = crlfToLF(block)
	}
	return block[:len(block):len(block)], nil
}

func (r *Reader) takeUnfinishedLine() ([]byte, error) {
	line := r.pending
	if len(line) == 0 {
		return nil, io.EOF
	}
	if len(line) > r.maxRecord {
		return nil, r.tooLong(r.offset)
	}
	r.advance(len(line))
	r.unfinished = true
	return append(line, '\n'), nil
}

// checkLengths strides through the block by the limit, so it costs nothing while that is larger than a block.
func (r *Reader) checkLengths(block []byte) error {
	for at := 0; len(block)-at > r.maxRecord; {
		if i := bytes.LastIndexByte(block[at:at+r.maxRecord+1], '\n'); i >= 0 {
			at += i + 1
		} else if r.dropCR && bytes.HasPrefix(block[at+r.maxRecord:], crlf) {
			at += r.maxRecord + len(crlf)
		} else {
			return r.tooLong(r.offset + int64(at))
		}
	}
	return nil
}

func (r *Reader) advance(n int) {
	r.pending = r.pending[n:]
	r.offset += int64(n)
}

func (r *Reader) fillTo(n int) error {
	for len(r.pending) < n && !r.drained {
		if err := r.fill(); err != nil {
			return err
		}
	}
	return nil
}

// fill reads once, adding at most a block to what is pending.
func (r *Reader) fill() error {
	r.makeRoom()
	held := len(r.pending)
	// A small piece reads little more than itself, unless its last line proves long.
	wanted := max(min(r.stop-r.offset, blockSize), int64(held)) + overshoot
	n, err := r.text.Read(r.buf[held:min(held+int(min(wanted, blockSize)), len(r.buf))])
	r.pending = r.buf[:held+n]
	switch {
	case r.source.err != nil:
		return r.source.err
	case err == io.EOF:
		r.drained = true
	case err != nil:
		return r.undecodable(err)
	}
	return nil
}

// makeRoom moves what is pending to the front of a buffer that has space after it.
func (r *Reader) makeRoom() {
	if len(r.pending) == len(r.buf) {
		size := 2 * len(r.buf)
		if size >= r.maxRecord {
			size = r.maxRecord + blockSize
		}
		r.buf = make([]byte, size)
	}
	if cap(r.pending) != cap(r.buf) {
		r.pending = r.buf[:copy(r.buf, r.pending)]
	}
}

var crlf = []byte("\r\n")

// crlfToLF works in place, on a block that ends in '\n'. Without a CR it is one vectorised search.
func crlfToLF(block []byte) []byte {
	i := bytes.IndexByte(block, '\r')
	if i < 0 {
		return block
	}
	kept, rest := block[:i], block[i:]
	for {
		i := bytes.Index(rest, crlf)
		if i < 0 {
			return append(kept, rest...)
		}
		kept, rest = append(kept, rest[:i]...), rest[i+1:]
	}
}
