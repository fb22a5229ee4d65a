package shuffle

import (
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

const (
	// writeSize is the size of every write but the last: whole, aligned writes let the page cache use large pages.
	writeSize   = 256 << 10
	writerSpace = writeSize + blockSize + 4<<10
)

// A blockWriter writes segments. After an error it discards what it is given.
type blockWriter struct {
	to            io.Writer
	largestRecord int
	// segmented gives each partition a segment of its own, as in a shuffle file.
	segmented bool
	// compressor is nil if the blocks are stored as they are.
	compressor *compressor
	err        error

	buf       []byte
	used      int
	open      int // bytes of records in the unfinished block, which ends at used
	partition int

	written int64
	segment int64   // where the current one starts
	ends    []int64 // of the finished ones, if segmented
	records int64
	digest  uint64
}

func (w *blockWriter) offset() int64 { return w.written + int64(w.used) }

// moveTo names the partition of the records that follow, which is never an earlier one.
func (w *blockWriter) moveTo(partition int) {
	if partition == w.partition {
		return
	}
	w.endBlock()
	for w.segmented && len(w.ends) < partition {
		w.endSegment()
		w.ends = append(w.ends, w.offset())
	}
	w.partition = partition
}

// add takes a record as it is stored, so that it moves in one copy.
func (w *blockWriter) add(record []byte) {
	if w.open == 0 || w.open+len(record) > blockSize {
		if len(record) > blockSize {
			key, value, _ := parseRecord(record)
			w.addPair(key, value, copiesOf(record))
			return
		}
		w.endBlock()
		w.used += headerSize
	}
	copy(w.buf[w.used:], record)
	w.used += len(record)
	w.open += len(record)
	w.records += copiesOf(record)
}

// addPair writes a block of one record without ever holding it whole.
func (w *blockWriter) addPair(key, value []byte, copies int64) {
	w.endBlock()
	w.records += copies
	var head [repeatPrefixSize + 2*binary.MaxVarintLen32]byte
	parts := [...][]byte{head[:putHead(head[:], key, value, copies)], key, value}
	var sum xxh3.Hasher
	for _, part := range parts {
		_, _ = sum.Write(part) // never fails
	}
	w.used += headerSize
	w.putHeader(w.used-headerSize, sum.Sum64(), recordSize(key, value, copies))
	w.writeRecords(sum.Sum64(), parts[:]...)
}

// writeRecords writes what follows a header that has this checksum.
func (w *blockWriter) writeRecords(sum uint64, parts ...[]byte) {
	if w.compressor != nil {
		w.compressor.writeFrames(w.write, sum, parts...)
		return
	}
	for _, part := range parts {
		w.write(part)
	}
}

func (w *blockWriter) endBlock() {
	if w.open == 0 {
		return
	}
	start := w.used - w.open
	records := w.buf[start:w.used]
	sum := xxh3.Hash(records)
	w.putHeader(start-headerSize, sum, w.open)
	w.open = 0
	if w.compressor != nil {
		w.used = start
		w.writeRecords(sum, records)
	}
	w.flushWhole()
}

func (w *blockWriter) putHeader(at int, sum uint64, size int) {
	h := header{sum, uint32(size), uint32(w.partition), uint32(w.largestRecord), w.compressor != nil}
	h.put(w.buf[at:], w.written+int64(at)-w.segment)
	if size > 0 {
		w.digest = h.addTo(w.digest)
	}
}

func (w *blockWriter) endSegment() {
	w.endBlock()
	w.used += headerSize
	w.putHeader(w.used-headerSize, 0, 0)
	w.segment = w.offset()
	w.flushWhole()
}

// write adds bytes while no block is open.
func (w *blockWriter) write(p []byte) {
	for len(p) > 0 {
		n := copy(w.buf[w.used:], p)
		w.used += n
		p = p[n:]
		w.flushWhole()
	}
}

func (w *blockWriter) flushWhole() {
	if w.used >= writeSize {
		w.flush(writeSize)
	}
}

func (w *blockWriter) flush(n int) {
	progress.Note()
	if w.err == nil && n > 0 {
		_, w.err = w.to.Write(w.buf[:n])
	}
	w.written += int64(n)
	w.used = copy(w.buf, w.buf[n:w.used])
}

func (w *blockWriter) close() error {
	w.flush(w.used)
	return w.err
}
