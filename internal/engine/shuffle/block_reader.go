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
	// external is set for a segment that came from Merge's caller. Its partition is ignored.
	external bool
	// index and sample are for Config.Sample.
	index  int
	sample func(segment int, key, value []byte, size int)

	head    header // of the next block
	offset  int64  // of the next byte to take
	buf     []byte
	unread  []byte // read into buf but not yet taken
	plain   []byte // holds the current block, if that was framed
	records []byte // what is left of the current block

	partition   int
	record, key []byte
	err         error
}

// start reads the first header, which needs no buffer. It reports whether there are records.
func (r *blockReader) start() bool {
	r.buf = make([]byte, headerSize)
	p, err := r.take(headerSize)
	if err != nil {
		r.fail(err)
		return false
	}
	r.readHeader(p)
	return r.from != nil
}

// space is the sizes of buf and plain that r needs, given that it should read at least readSize bytes at a time.
func (r *blockReader) space(readSize int) (buf, plain int) {
	block := int64(max(r.head.largestRecord, blockSize))
	stored := block
	if r.head.framed {
		stored, plain = min(block, frameSize), int(min(block, min(r.length, block)*maxRatio))
	}
	return int(min(r.length, max(int64(readSize), stored+headerSize))), plain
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
	records, next, err := r.takeBlock()
	if err == nil && xxh3.Hash(records) != head.sum {
		err = errBlock
	}
	if err != nil {
		r.fail(err)
		return false
	}
	r.records = records
	if !r.external {
		r.partition = int(head.partition)
	}
	if r.sample != nil {
		if key, value, size := parseRecord(r.records); size > 0 {
			r.sample(r.index, key, value, len(r.records))
		}
	}
	r.readHeader(next)
	return r.err == nil
}

// takeBlock returns a block's records and the header after them.
func (r *blockReader) takeBlock() (records, next []byte, err error) {
	if !r.head.framed {
		p, err := r.take(int(r.head.size) + headerSize)
		if err != nil {
			return nil, nil, err
		}
		return p[:r.head.size], p[r.head.size:], nil
	}
	r.plain, err = decompress(r.plain, r.head, r.take)
	if err != nil {
		return nil, nil, err
	}
	next, err = r.take(headerSize)
	return r.plain, next, err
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

// take returns the next n bytes.
func (r *blockReader) take(n int) ([]byte, error) {
	left := r.length - r.offset
	if int64(n) > left {
		return nil, io.ErrUnexpectedEOF
	}
	for len(r.unread) < n {
		if n > len(r.buf) && len(r.unread) == len(r.buf) {
			// The record is too large for the budget. Memory follows the bytes that arrive, not those that are promised.
			r.buf = make([]byte, min(n, max(4*len(r.buf), blockSize)))
		}
		have := copy(r.buf, r.unread)
		got, err := io.ReadAtLeast(r.from, r.buf[have:min(int64(len(r.buf)), left)], min(n, len(r.buf))-have)
		if err != nil {
			return nil, noEOF(err)
		}
		progress.Note()
		r.unread = r.buf[:have+got]
	}
	p := r.unread[:n]
	r.unread = r.unread[n:]
	r.offset += int64(n)
	return p, nil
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
