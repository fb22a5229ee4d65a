package fields

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// The key of zero is one byte. That of a positive number has two parts:
//
//   - The position of its first digit that is not 0, relative to the point: 1 for 5, 3 for 500, and -1 for 0.05.
//     A usual position takes one byte. Any other takes a marker and two more.
//   - Its digits from that one to the last that is not 0, two to a byte. The byte is twice the pair's value, plus 1 if
//     another follows.
//
// The key of a negative number is that of its magnitude with all bits inverted.
const (
	zeroKey       = 0x80
	tinyMarker    = 0x81
	usualCentre   = 0xc0
	hugeMarker    = 0xff
	usualPosition = 60
)

// AppendKey appends a sort key. Keys compare bytewise as their numbers do, equal numbers have the same key however
// they were written, and no key is a prefix of another.
func (n Number) AppendKey(dst []byte) []byte {
	if n.coefficient == 0 {
		return append(dst, zeroKey)
	}
	start := len(dst)
	if magnitude := max(n.coefficient, -n.coefficient); n.long == "" && magnitude < powersOfTen[int64Digits] {
		dst = appendShortKey(dst, uint64(magnitude), int(n.scale))
	} else {
		var buf [usualDigits]byte
		dst = appendLongKey(dst, n.appendDigits(buf[:0]), int(n.scale))
	}
	dst[len(dst)-1]-- // No pair follows the last.
	if n.coefficient < 0 {
		invert(dst[start:])
	}
	return dst
}

func appendLongKey(dst, digits []byte, scale int) []byte {
	dst = appendPosition(dst, len(digits)-scale)
	digits = bytes.TrimRight(digits, "0")
	if len(digits)%2 == 1 {
		digits = append(digits, '0')
	}
	for i := 0; i < len(digits); i += 2 {
		pair := (digits[i]-'0')*10 + digits[i+1] - '0'
		dst = append(dst, 2*pair+1)
	}
	return dst
}

// appendShortKey is appendLongKey without the detour through text.
func appendShortKey(dst []byte, magnitude uint64, scale int) []byte {
	// A bit is worth a little over 0.3 digits, so this is right or one short.
	digits := bits.Len64(magnitude) * 3 / 10
	if magnitude >= uint64(powersOfTen[digits]) {
		digits++
	}
	dst = appendPosition(dst, digits-scale)
	magnitude *= uint64(powersOfTen[digits%2])
	pairs := (digits + 1) / 2
	for magnitude%100 == 0 {
		magnitude /= 100
		pairs--
	}
	start := len(dst)
	dst = slices.Grow(dst, pairs)[:start+pairs]
	for i := len(dst) - 1; i >= start; i-- {
		dst[i] = 2*byte(magnitude%100) + 1
		magnitude /= 100
	}
	return dst
}

func appendPosition(dst []byte, position int) []byte {
	switch {
	case position < -usualPosition:
		return binary.BigEndian.AppendUint16(append(dst, tinyMarker), uint16(position+MaxDigits))
	case position > usualPosition:
		return binary.BigEndian.AppendUint16(append(dst, hugeMarker), uint16(position))
	}
	return append(dst, byte(usualCentre+position))
}

// numberKeySize measures the number's key at the start of key, whether or not its bits were inverted to reverse it.
func numberKeySize(key []byte) int {
	var inverted byte
	if key[0] < zeroKey {
		inverted = 0xff
	}
	last := 1
	switch key[0] ^ inverted {
	case zeroKey:
		return 1
	case tinyMarker, hugeMarker:
		last += 2
	}
	for (key[last]^inverted)&1 == 1 {
		last++
	}
	return last + 1
}
