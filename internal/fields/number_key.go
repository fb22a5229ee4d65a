package fields

import "encoding/binary"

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
	var buf [usualDigits]byte
	digits := n.appendDigits(buf[:0])

	switch position := len(digits) - int(n.scale); {
	case position < -usualPosition:
		dst = binary.BigEndian.AppendUint16(append(dst, tinyMarker), uint16(position+MaxDigits))
	case position > usualPosition:
		dst = binary.BigEndian.AppendUint16(append(dst, hugeMarker), uint16(position))
	default:
		dst = append(dst, byte(usualCentre+position))
	}

	for digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	if len(digits)%2 == 1 {
		digits = append(digits, '0')
	}
	for i := 0; i < len(digits); i += 2 {
		pair := (digits[i]-'0')*10 + digits[i+1] - '0'
		dst = append(dst, 2*pair+1)
	}
	dst[len(dst)-1]--

	if n.coefficient < 0 {
		invert(dst[start:])
	}
	return dst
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
