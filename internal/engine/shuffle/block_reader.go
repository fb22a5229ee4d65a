package shuffle

import (
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// A blockReader reads a segment as a stream, and hands out no record before its block has passed its checksum.
type blockReader struct {
	from   io.ReadCloser // nil once closed
	length int64
	// wrapError makes an error a SegmentError or a ScratchError.
	wrapError func(error) error
	// external is set for a segment that came from Merge's caller: it holds a descriptor, and its partition is ignored.
	external bool
	// index and sample are for Config.Sample.
	index  int
	sample func(segment int, key, value []byte, size int)

	head    header // of the next block
	offset  int64  // of the next byte to take
	buf     []byte
	unread  []byte // read into buf but not yet taken
	records []byte // what is left of the current block

	partition   int
	record, key []byte
	err         error
}

// start reads the first header, which needs no buffer. It reports whether there are records.
func (r *blockReader) start() bool {
	r.buf = make([]byte, headerSize)
	if p := r.take(headerSize); p != nil {
		r.readHeader(p)
	}
	return r.from != nil
}

// space is the size of buffer that r needs, given that it should read at least readSize bytes at a time.
func (r *blockReader) space(readSize int) int {
	return int(min(r.length, int64(max(readSize, int(r.head.largestRecord)+headerSize))))
}

// next moves to the next record. The one before becomes invalid.
func (r *blockReader) next() bool {
	if len(r.records) == 0 && !r.nextBlock() {
		return false
	}
	var size int
	r.key, _, size = parseRecord(r.records)
	if size == 0 {
		r.fail(errors.New("a record overruns its block"))
		return false
	}
	r.record, r.records = r.records[:size], r.records[size:]
	return true
}

// nextBlock takes a block together with the header after it, so that the source is closed as early as can be.
func (r *blockReader) nextBlock() bool {
	if r.from == nil {
		return false
	}
	head := r.head
	p := r.take(int(head.size) + headerSize)
	if p == nil {
		return false
	}
	if xxh3.Hash(p[:head.size]) != head.sum {
		r.fail(errBlock)
		return false
	}
	r.records = p[:head.size]
	if !r.external {
		r.partition = int(head.partition)
	}
	if r.sample != nil {
		if key, value, size := parseRecord(r.records); size > 0 {
			r.sample(r.index, key, value, len(r.records))
		}
	}
	r.readHeader(p[head.size:])
	return r.err == nil
}

func (r *blockReader) readHeader(p []byte) {
	var ok bool
	r.head, ok = parseHeader(p, r.offset-headerSize)
	switch {
	case !ok:
		r.fail(errHeader)
	case r.head.size > max(r.head.largestRecord, blockSize):
		r.fail(fmt.Errorf("a block claims %d bytes, more than its writer's largest", r.head.size))
	case r.head.size > 0:
	case r.offset != r.length:
		r.fail(errors.New("the segment ends before its length"))
	default:
		r.close()
	}
}

// take returns the next n bytes, or nil after failing.
func (r *blockReader) take(n int) []byte {
	left := r.length - r.offset
	if int64(n) > left {
		r.fail(io.ErrUnexpectedEOF)
		return nil
	}
	for len(r.unread) < n {
		if n > len(r.buf) && len(r.unread) == len(r.buf) {
			// The record is too large for the budget. Memory follows the bytes that arrive, not those that are promised.
			r.buf = make([]byte, min(n, max(4*len(r.buf), blockSize)))
		}
		have := copy(r.buf, r.unread)
		got, err := io.ReadAtLeast(r.from, r.buf[have:min(int64(len(r.buf)), left)], min(n, len(r.buf))-have)
		if err != nil {
			r.fail(noEOF(err))
			return nil
		}
		progress.Note()
		r.unread = r.buf[:have+got]
	}
	p := r.unread[:n]
	r.unread = r.unread[n:]
	r.offset += int64(n)
	return p
}

func (r *blockReader) fail(err error) {
	r.err = r.wrapError(fmt.Errorf("near byte %d of %d: %w", r.offset, r.length, err))
	r.records = nil
	r.close()
}

func (r *blockReader) close() {
	if r.from != nil {
		_ = r.from.Close() // it was only read, and what was read has checksums
		r.from = nil
	}
}
