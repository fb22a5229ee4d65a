package shuffle

import (
	"errors"

	"github.com/zeebo/xxh3"
)

// A segment is a series of blocks, each a header and whole records of one partition, and ends with an empty block.
// A run in scratch is a segment that goes through the partitions in order.
const (
	headerSize = 24
	// blockSize is exceeded only by a block of one record. It is the same under every Config, so that spills
	// leave no trace in the blocks, nor in the digest of their checksums.
	blockSize = 32 << 10
)

type header struct {
	sum       uint64 // of the records
	size      uint32
	partition uint32
	// largestRecord is the size of the writer's largest record, so that a merge can plan its memory from the first header.
	largestRecord uint32
	// framed says that the records are stored in frames (frame.go). It takes the top bit of size, which maxRecord leaves free.
	framed bool
}

var (
	errHeader = errors.New("a block's header fails its checksum")
	errBlock  = errors.New("a block fails its checksum")
)

// addTo extends a file's digest by the part of the header that depends on the records alone.
func (h header) addTo(digest uint64) uint64 {
	var p [16]byte
	le.PutUint64(p[:], h.sum)
	le.PutUint32(p[8:], h.size)
	le.PutUint32(p[12:], h.partition)
	return xxh3.HashSeed(p[:], digest)
}

// put ends the header with a checksum of its own, so that a damaged size is never believed. That covers the block's
// offset in its segment too, which exposes blocks that were dropped, repeated or swapped.
func (h header) put(dst []byte, offset int64) {
	le.PutUint64(dst, h.sum)
	size := h.size
	if h.framed {
		size |= maxRecord + 1
	}
	le.PutUint32(dst[8:], size)
	le.PutUint32(dst[12:], h.partition)
	le.PutUint32(dst[16:], h.largestRecord)
	le.PutUint32(dst[20:], headerCheck(dst, offset))
}

func parseHeader(p []byte, offset int64) (h header, ok bool) {
	size := le.Uint32(p[8:])
	h = header{le.Uint64(p), size & maxRecord, le.Uint32(p[12:]), le.Uint32(p[16:]), size > maxRecord}
	return h, le.Uint32(p[20:]) == headerCheck(p, offset)
}

func headerCheck(p []byte, offset int64) uint32 {
	return uint32(xxh3.HashSeed(p[:20], formatVersion<<56^uint64(offset)))
}
