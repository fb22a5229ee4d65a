package keys

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
)

// The first byte of a range's encoding. No encoding is a prefix of another, so inverting one reverses its order.
const (
	missing byte = iota
	negative
	zero
	positive // or any text
)

// lengthSize is how many bytes end a sort key, and say how long the key before them is.
const lengthSize = 4

// SortKey returns bytes whose order is the comparator's, and from which Key recovers the key. It may reuse *buf.
// Keys that the comparator finds equal, and Hadoop leaves in any order, still come with their duplicates.
func (s Spec) SortKey(buf *[]byte, key []byte) []byte {
	if len(s.ranges) == 0 {
		return key
	}
	*buf = binary.BigEndian.AppendUint32(append(s.appendRanges((*buf)[:0], key), key...), uint32(len(key)))
	return *buf
}

// Key undoes SortKey.
func (s Spec) Key(sortKey []byte) []byte {
	if len(s.ranges) == 0 {
		return sortKey
	}
	end := len(sortKey) - lengthSize
	return sortKey[end-int(binary.BigEndian.Uint32(sortKey[end:])) : end]
}

func (s Spec) appendRanges(dst, key []byte) []byte {
	for _, r := range s.ranges {
		start := len(dst)
		switch text, present := s.cut(key, r); {
		case !present:
			dst = append(dst, missing)
		case r.numeric:
			dst = appendNumber(dst, text)
		default:
			dst = fields.AppendText(append(dst, positive), text)
		}
		if r.reverse {
			fields.Invert(dst[start:])
		}
	}
	return dst
}

// appendNumber encodes the decimal at the start of text, however long it is. With none, the number is 0.
func appendNumber(dst, text []byte) []byte {
	text, minus := bytes.CutPrefix(text, []byte("-"))
	whole := leadingDigits(text)
	var fraction []byte
	if rest, ok := bytes.CutPrefix(text[len(whole):], []byte(".")); ok {
		fraction = bytes.TrimRight(leadingDigits(rest), "0")
	}
	whole = bytes.TrimLeft(whole, "0")
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}
	sign := len(dst)
	dst = append(dst, positive, byte(min(len(whole), math.MaxUint8)))
	if len(whole) >= math.MaxUint8 {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(whole)))
	}
	dst = append(append(append(dst, whole...), fraction...), 0)
	if minus {
		dst[sign] = negative
		fields.Invert(dst[sign+1:])
	}
	return dst
}

func leadingDigits(text []byte) []byte {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n]
}
