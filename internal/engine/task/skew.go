package task

import (
	"bytes"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// minSkewDuration is how long an attempt must take for its result to report skew. Results are stored, so the many
// short ones stay small.
const minSkewDuration = time.Second

// A hotKeyFinder finds a key that has most of a reducer's input, while seeing only the first record of each block.
// A block belongs wholly to one key if the next block of its segment begins with the same key. The sizes of such
// blocks are the votes in a Boyer-Moore majority vote.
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
		v.bytes += size
		v.lead += size
	case v.lead > size:
		v.lead -= size
	default:
		v.group = append(v.group[:0], group...)
		v.key = v.layout.appendKey(v.key[:0], k, value)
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
