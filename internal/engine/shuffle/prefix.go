package shuffle

import (
	"math/bits"
	"unsafe"
)

// prefixBytes is how much of a key its prefix holds.
const prefixBytes = 7

// prefixOf returns an integer that orders keys as their first seven bytes do. Its last byte is the key's length, up
// to 8: that puts "a" before "a\x00", and tells whether equal prefixes mean equal keys.
func prefixOf(key []byte) uint64 {
	var first uint64
	// Words are as often short as not, so no branch tells the two apart.
	if head := key[:min(len(key), prefixBytes)]; loadable(head) {
		first, _ = loadWords(head)
	} else {
		first, _ = shortWords(head)
	}
	return bits.ReverseBytes64(first) | uint64(min(len(key), prefixBytes+1))
}

func holdsWholeKey(prefix uint64) bool { return byte(prefix) <= prefixBytes }

// shortKey is the most that shortWords takes.
const shortKey = 16

var keepFirst = func() (masks [shortKey + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// shortWords returns a short key, padded with zeros, as two little-endian words.
func shortWords(key []byte) (first, second uint64) {
	if loadable(key) {
		return loadWords(key)
	}
	var padded [shortKey]byte
	copy(padded[:], key)
	return le.Uint64(padded[:]), le.Uint64(padded[8:])
}

// loadable reports whether key is short, and 16 bytes from its start lie in its page, so that they cannot fault.
func loadable(key []byte) bool {
	const smallestPage = 4096
	return uint(len(key)-1) < shortKey && uintptr(unsafe.Pointer(unsafe.SliceData(key)))%smallestPage <= smallestPage-shortKey
}

// loadWords is shortWords for a loadable key. The lengths of words defeat branch prediction, so it loads 16 bytes and
// masks off those past the key. The directives tell the race detector that the extra bytes are not used.
//
//go:nocheckptr
//go:norace
func loadWords(key []byte) (first, second uint64) {
	from := (*[shortKey]byte)(unsafe.Pointer(unsafe.SliceData(key)))
	mask := &keepFirst[len(key)]
	return le.Uint64(from[:]) & mask[0], le.Uint64(from[8:]) & mask[1]
}
