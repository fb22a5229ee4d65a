package fields

import (
	"bytes"
	"encoding/binary"
)

// A sort key is its fields' encodings, one after the other. No encoding is a prefix of another, so keys compare
// field by field, and inverting a field's bits reverses its order. Keys lie in shuffle files and decide partitions:
// to change an encoding is to change model.SpecFormat.
const (
	// terminator ends a text, and occurs nowhere inside one.
	terminator byte = 0
	// escape, followed by b+1, stands for a byte b that is the terminator or the escape.
	escape byte = 1
)

var le = binary.LittleEndian

// AppendText appends the key of a text.
func AppendText(dst, text []byte) []byte {
	n, start := len(text), len(dst)
	if n < 4 || n > 16 || cap(dst)-start <= n {
		return appendAnyText(dst, text)
	}
	// Four pieces of four bytes, which may overlap, cover the text. So no branch depends on its length, which would
	// often be guessed wrong.
	second := n >> 3 << 2
	third := n - 4 - second
	a, b, c, d := le.Uint32(text), le.Uint32(text[second:]), le.Uint32(text[third:]), le.Uint32(text[n-4:])
	if hasEscape(uint64(a)<<32|uint64(b)) || hasEscape(uint64(c)<<32|uint64(d)) {
		return appendAnyText(dst, text)
	}
	dst = dst[:start+n+1]
	key := dst[start:]
	le.PutUint32(key, a)
	le.PutUint32(key[second:], b)
	le.PutUint32(key[third:], c)
	le.PutUint32(key[n-4:], d)
	key[n] = terminator
	return dst
}

func appendAnyText(dst, text []byte) []byte {
	if !needsEscape(text) {
		return append(append(dst, text...), terminator)
	}
	copied := 0
	for i, b := range text {
		if b <= escape {
			dst = append(append(dst, text[copied:i]...), escape, b+1)
			copied = i + 1
		}
	}
	return append(append(dst, text[copied:]...), terminator)
}

// needsEscape looks at eight bytes at a time, and may be wrong only about a shorter text that needs none.
func needsEscape(text []byte) bool {
	if len(text) < 8 {
		return true
	}
	for rest := text; len(rest) > 8; rest = rest[8:] {
		if hasEscape(le.Uint64(rest)) {
			return true
		}
	}
	return hasEscape(le.Uint64(text[len(text)-8:]))
}

// hasEscape reports whether any byte of word is the terminator or the escape.
func hasEscape(word uint64) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	return (word-2*ones)&^word&tops != 0
}

// Invert reverses the order of a key.
func Invert(encoded []byte) {
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
}

// AppendPair appends a key that sorts by group, and within a group by order.
func AppendPair(dst, group, order []byte) []byte {
	return append(AppendText(dst, group), order...)
}

// PairGroup is the prefix of a pair's key that its group alone decides. The order is what follows it.
func PairGroup(key []byte) []byte {
	if end := bytes.IndexByte(key, terminator); end >= 0 {
		return key[:end+1]
	}
	return key
}

// SplitPair appends the group that AppendPair was given to dst.
func SplitPair(dst, key []byte) (group []byte) {
	for i := 0; i < len(key) && key[i] != terminator; i++ {
		b := key[i]
		if b == escape && i+1 < len(key) {
			i++
			b = key[i] - 1
		}
		dst = append(dst, b)
	}
	return dst
}
