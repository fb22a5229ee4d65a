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
	if len(s.ranges) == 0 {
		return choose(hashString(key), partitions)
	}
	var h int32
	for _, r := range s.ranges {
		text, _ := s.cut(key, r)
		h = hash(h, text)
	}
	return choose(h, partitions)
}

// hashString is Java's String.hashCode, which runs over UTF-16.
func hashString(text []byte) (h int32) {
	for _, r := range string(text) {
		if r > math.MaxUint16 {
			high, low := utf16.EncodeRune(r)
			h = 31*h + high
			r = low
		}
		h = 31*h + r
	}
	return h
}

func hash(h int32, text []byte) int32 {
	for _, b := range text {
		h = 31*h + int32(int8(b))
	}
	return h
}

func choose(h int32, partitions int) int { return int(uint32(h&math.MaxInt32) % uint32(partitions)) }

// ToValidUTF8 replaces invalid bytes with U+FFFD exactly as Java does. If text must change, the result is in *buf.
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
		valid = utf8.AppendRune(valid, r)
		text = text[size:]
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
