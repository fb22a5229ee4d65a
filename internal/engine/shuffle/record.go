package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// A record is the same in memory and in files: the lengths of its key and its value as varints, the key, the value.
// One that stands for several copies of itself begins with two bytes that no length is written as, repeatTag, and
// then the number of copies in six bytes.
const repeatTag, repeatPrefixSize = 0x0080, 8

// maxRecord keeps every size within 32 bits.
const maxRecord = 1<<31 - 1

var le = binary.LittleEndian

func recordSize(key, value []byte, copies int64) int {
	size := len(key) + len(value)
	if copies > 1 {
		size += repeatPrefixSize
	}
	if len(key)|len(value) < 0x80 {
		return size + 2
	}
	return size + varintSize(len(key)) + varintSize(len(value))
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// putHead writes all that comes before the key.
func putHead(dst, key, value []byte, copies int64) (n int) {
	if copies > 1 {
		le.PutUint64(dst, uint64(copies)<<16|repeatTag)
		n = repeatPrefixSize
	}
	n += binary.PutUvarint(dst[n:], uint64(len(key)))
	return n + binary.PutUvarint(dst[n:], uint64(len(value)))
}

func putRecord(dst, key, value []byte, copies int64) {
	n := 2
	if len(key)|len(value) < 0x80 && copies == 1 {
		dst[0], dst[1] = byte(len(key)), byte(len(value))
	} else {
		n = putHead(dst, key, value, copies)
	}
	n += copy(dst[n:], key)
	if len(value) > 0 {
		copy(dst[n:], value)
	}
}

func isRepeated(record []byte) bool {
	return len(record) > repeatPrefixSize && le.Uint16(record) == repeatTag
}

// copiesOf says how many records this one stands for.
func copiesOf(record []byte) int64 {
	if isRepeated(record) {
		return int64(le.Uint64(record) >> 16)
	}
	return 1
}

// parseRecord returns the size 0 if p does not start with a whole record.
func parseRecord(p []byte) (key, value []byte, size int) {
	var start, keySize, valueSize int
	if len(p) >= 2 && p[0]|p[1] < 0x80 {
		start, keySize, valueSize = 2, int(p[0]), int(p[1])
	} else {
		if isRepeated(p) {
			start = repeatPrefixSize
		}
		k, n := binary.Uvarint(p[start:])
		v, m := binary.Uvarint(p[start+max(n, 0):])
		if n <= 0 || m <= 0 || k|v > maxRecord {
			return nil, nil, 0
		}
		start, keySize, valueSize = start+n+m, int(k), int(v)
	}
	middle := start + keySize
	size = middle + valueSize
	if size > len(p) {
		return nil, nil, 0
	}
	return p[start:middle:middle], p[middle:size:size], size
}
