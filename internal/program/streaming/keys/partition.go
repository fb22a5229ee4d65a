package keys

import (
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// Partition is Hadoop's default partitioner.
func Partition(key []byte, partitions int) int { return choose(hash(1, key), partitions) }

// Partition is KeyFieldBasedPartitioner. It may reuse *buf.
func (s Spec) Partition(buf *[]byte, key []byte, partitions int) int {
	key = ToValidUTF8(buf, key)
	var h int32
	for _, r := range s.ranges {
		text, _ := s.cut(key, r)
		h = hash(h, text)
	}
	for len(s.ranges) == 0 && len(key) > 0 { // Java's hash of a string, which is UTF-16
		r, size := utf8.DecodeRune(key)
		if high, low := utf16.EncodeRune(r); r > math.MaxUint16 {
			h, r = 31*h+high, low
		}
		h, key = 31*h+r, key[size:]
	}
	return choose(h, partitions)
}

func hash(h int32, text []byte) int32 {
	for _, b := range text {
		h = 31*h + int32(int8(b))
	}
	return h
}

func choose(h int32, partitions int) int { return int(uint32(h&math.MaxInt32) % uint32(partitions)) }

// ToValidUTF8 returns text with U+FFFD for what is not UTF-8, in *buf if it must change.
func ToValidUTF8(buf *[]byte, text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	valid := (*buf)[:0]
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			size = malformed(text)
		}
		valid, text = utf8.AppendRune(valid, r), text[size:]
	}
	*buf = valid
	return valid
}

// malformed is how many bytes one U+FFFD replaces. Go takes one. Java takes all of a character that was cut short,
// and all of an encoded surrogate.
func malformed(text []byte) (size int) {
	const surrogateLead = 0xed
	for size = 1; size < min(len(text), 3) && !utf8.RuneStart(text[size]); size++ {
		if text[0] != surrogateLead && utf8.FullRune(text[:size+1]) {
			break
		}
	}
	return size
}
