package task

import (
	"bytes"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// minSkewDuration keeps the records of short attempts small. Nobody asks why those took so long.
const minSkewDuration = time.Second

// A hotKeyFinder finds a key that has most of a reducer's input, from the first record of each block. A block belongs
// wholly to one key if the next of its segment begins with the same, and such blocks hold a majority vote.
type hotKeyFinder struct {
	layout layout
	// last is the latest block of each segment.
	last []seenBlock
	// group and key are the candidate's. It has had so many bytes, and leads all others by so many.
	group, key  []byte
	bytes, lead int64
}

type seenBlock struct {
	group uint64
	size  int64
}

func (v *hotKeyFinder) offer(segment int, k, value []byte, size int) {
	before := v.last[segment]
	v.last[segment] = seenBlock{xxh3.Hash(v.layout.group(k)), int64(size)}
	if before.group == v.last[segment].group {
		v.vote(k, value, before.size)
	}
}

func (v *hotKeyFinder) vote(k, value []byte, size int64) {
	switch group := v.layout.group(k); {
	case v.bytes > 0 && bytes.Equal(group, v.group):
		v.bytes, v.lead = v.bytes+size, v.lead+size
	case v.lead > size:
		v.lead -= size
	default:
		v.group, v.key = append(v.group[:0], group...), v.layout.appendKey(v.key[:0], k, value)
		v.bytes, v.lead = size, size
	}
}

// result returns the key that has over half of so many bytes, or nil.
func (v *hotKeyFinder) result(total int64) *model.Skew {
	if v.bytes <= total/2 {
		return nil
	}
	return &model.Skew{Key: Quote(v.key), Bytes: v.bytes}
}
