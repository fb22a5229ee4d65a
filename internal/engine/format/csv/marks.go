package csv

import (
	"encoding/binary"
	"math/bits"
)

// A mark is the index of a byte that may mean something to the scanner, which looks at no other.

const (
	// chunkSize is how many bytes give one mask of bits.
	chunkSize = 64
	// enoughMarks ends a search, so that the marks stay in the fastest cache.
	enoughMarks = 256
)

// A markList has room for what one more chunk adds, and for the few entries that assembly writes beyond that.
type markList [enoughMarks + 2*chunkSize]int

// A markSet holds the bytes to mark.
type markSet [4]byte

// findMarks lists the marks of text from at on, until it has enough. It returns how far it got, and how many there are.
func findMarks(marks *markList, set *markSet, text []byte, at int) (newAt, count int) {
	at, count = markChunks(marks, set, text, at)
	if count >= enoughMarks {
		return at, count
	}
	for ; at < len(text); at++ {
		if b := text[at]; b == set[0] || b == set[1] || b == set[2] || b == set[3] {
			marks[count] = at
			count++
		}
	}
	return at, count
}

// markChunksPortably is findMarks for whole chunks. It compares eight bytes at a time.
func markChunksPortably(marks *markList, set *markSet, text []byte, at int) (newAt, count int) {
	const (
		ones  = 0x0101010101010101
		lows  = 0x7f * ones
		highs = 0x80 * ones
		// gather moves the top bit of each byte into the top byte.
		gather = 0x0002040810204081
	)
	// differs sets the top bit of each byte of word that is not b.
	differs := func(word uint64, b byte) uint64 {
		word ^= uint64(b) * ones
		return (word&lows + lows) | word
	}
	for ; count < enoughMarks && at+chunkSize <= len(text); at += chunkSize {
		var mask uint64
		for i := 0; i < chunkSize; i += 8 {
			word := binary.LittleEndian.Uint64(text[at+i:])
			others := differs(word, set[0]) & differs(word, set[1]) & differs(word, set[2]) & differs(word, set[3])
			mask |= (highs &^ others) * gather >> 56 << i
		}
		for ; mask != 0; mask &= mask - 1 {
			marks[count] = at + bits.TrailingZeros64(mask)
			count++
		}
	}
	return at, count
}
