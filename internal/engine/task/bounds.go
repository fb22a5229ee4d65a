package task

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"sort"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// bounds partitions a total order: a key belongs to the part numbered by how many bounds are not above it.
type bounds struct {
	// common is what all bounds start with, and tails is the rest of each.
	common []byte
	tails  [][]byte
	// prefixes holds the first eight bytes of each tail, which decide most comparisons.
	prefixes []uint64
}

func (a *Attempt) readBounds(partitions int) (*bounds, error) {
	stream, err := shuffle.Merge(a.shuffleConfig(1), 1, func(int) (io.ReadCloser, int64, error) {
		return a.host.Open(&model.Open{What: model.Open_WHAT_BOUNDS})
	})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var keys [][]byte
	for stream.Next() {
		keys = append(keys, bytes.Clone(stream.Key()))
	}
	if err := stream.Err(); err != nil {
		return nil, err
	}
	if len(keys) != partitions-1 {
		return nil, child.Corrupt(0, fmt.Errorf("the sample has %d bounds for %d parts", len(keys), partitions))
	}
	return newBounds(keys), nil
}

func newBounds(sorted [][]byte) *bounds {
	b := &bounds{}
	if len(sorted) > 0 {
		b.common = sorted[0]
		for !bytes.HasPrefix(sorted[len(sorted)-1], b.common) {
			b.common = b.common[:len(b.common)-1]
		}
	}
	for _, key := range sorted {
		tail := key[len(b.common):]
		b.tails = append(b.tails, tail)
		b.prefixes = append(b.prefixes, prefixOf(tail))
	}
	return b
}

func prefixOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

func (b *bounds) partition(key []byte) int {
	if len(b.common) > 0 {
		switch bytes.Compare(key[:min(len(key), len(b.common))], b.common) {
		case -1:
			return 0
		case 1:
			return len(b.tails)
		}
		key = key[len(b.common):]
	}
	// Count the smaller prefixes without a branch, which the processor would guess wrong half of the time.
	h := prefixOf(key)
	below := 0
	for n := len(b.prefixes); n > 0; n /= 2 {
		_, smaller := bits.Sub64(b.prefixes[below+(n-1)/2], h, 0)
		below += (n + 1) / 2 & -int(smaller)
	}
	if below == len(b.prefixes) || b.prefixes[below] != h {
		return below
	}
	tied := b.tails[below:]
	return below + sort.Search(len(tied), func(i int) bool { return bytes.Compare(tied[i], key) > 0 })
}
