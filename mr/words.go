package mr

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// Words yields the runs of bytes between ASCII white space: the space, and bytes 9 to 13. Unlike bytes.FieldsSeq it
// knows no Unicode spaces, and is several times as fast, most of all on the long texts of [Step.Blocks].
// The words are slices of text.
func Words(text []byte) iter.Seq[[]byte] {
	// The compiler inlines this function, and the caller's loop into it, for as long as it stays small.
	return func(yield func([]byte) bool) {
		var scan wordScan
		for scan.fill(text) {
			for i := uint(0); i+1 < scan.count; i += 2 {
				if start, end := scan.edges[i], scan.edges[i+1]; !yield(text[start:end:end]) {
					return
				}
			}
		}
	}
}

// A wordScan finds the edges of words, which are their starts and ends by turns, some dozens at a time. It takes the
// spaces of a whole chunk as a bit mask, so that no branch depends on a word's length.
type wordScan struct {
	at    int  // of the next chunk
	count uint // is odd within a word
	edges edgeList
}

const (
	chunkSize = 64
	// A chunk is scanned only while there are fewer than enoughEdges. It may write past the edges that it finds.
	enoughEdges = 56
)

type edgeList [enoughEdges + chunkSize + 8]int

// fill replaces the words that were found with the next, and reports false after the end of text.
func (s *wordScan) fill(text []byte) bool {
	if s.at > len(text) {
		return false
	}
	if s.count%2 == 1 {
		s.edges[0] = s.edges[s.count-1]
	}
	s.at, s.count = findEdges(&s.edges, s.count%2, text, s.at)
	if s.count < enoughEdges {
		var padded [chunkSize]byte
		left := copy(padded[:], text[s.at:])
		s.count = addEdges(&s.edges, s.count, s.at, spacesOf(&padded, left)|^uint64(0)<<left)
		s.at += chunkSize
	}
	return true
}

// findEdgesPortably adds the edges of whole chunks from at on, until there are enough, and returns the new at and count.
func findEdgesPortably(edges *edgeList, count uint, text []byte, at int) (int, uint) {
	for ; count < enoughEdges && at+chunkSize <= len(text); at += chunkSize {
		count = addEdges(edges, count, at, spacesOf((*[chunkSize]byte)(text[at:]), chunkSize))
	}
	return at, count
}

func addEdges(edges *edgeList, count uint, at int, spaces uint64) uint {
	for changes := ^spaces ^ (^spaces<<1 | uint64(count%2)); changes != 0; changes &= changes - 1 {
		edges[count] = at + bits.TrailingZeros64(changes)
		count++
	}
	return count
}

// spacesOf sets bit i if byte i is white space, for at least the first n.
func spacesOf(chunk *[chunkSize]byte, n int) (mask uint64) {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	for i := 0; i < n; i += 8 {
		x := binary.LittleEndian.Uint64(chunk[i:])
		// Adding 0x80-n to seven bits sets the eighth if they are at least n, and never carries further.
		low := x &^ high
		control := (low + (0x80-'\t')*ones) &^ (low + (0x80-'\r'-1)*ones)
		notBlank := (low ^ ' '*ones) + 0x7f*ones
		found := (control | ^notBlank) &^ x & high
		// The product gathers the eight high bits in the top byte.
		mask |= found * 0x0002040810204081 >> 56 << (i & 63)
	}
	return mask
}
