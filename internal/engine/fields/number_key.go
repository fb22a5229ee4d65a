package fields

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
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
	return finishKey(dst, start, n.coefficient < 0)
}

// appendKeyOfText is ParseNumber and then AppendKey. For a number with no exponent it takes the digits from the text,
// since turning them into an integer and back would cost a numeric sort a tenth of its time.
func appendKeyOfText(dst, text []byte) ([]byte, error) {
	negative, unsigned := cutSign(text)
	digits, rest := cutDigits(unsigned)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
		var buf [usualDigits]byte
		digits = append(append(buf[:0], digits...), fraction...)
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if len(rest) > 0 || len(digits) == 0 || len(text) > MaxDigits {
		n, err := ParseNumber(text)
		return n.AppendKey(dst), err
	}
	start := len(dst)
	dst = appendLongKey(dst, digits, len(fraction))
	return finishKey(dst, start, negative), nil
}

func finishKey(dst []byte, start int, negative bool) []byte {
	dst[len(dst)-1]-- // No pair follows the last.
	if negative {
		Invert(dst[start:])
	}
	return dst
}

// appendLongKey takes digits of which the first is not 0.
func appendLongKey(dst, digits []byte, scale int) []byte {
	dst = appendPosition(dst, len(digits)-scale)
	for ; len(digits) >= 2; digits = digits[2:] {
		pair := (digits[0]-'0')*10 + digits[1] - '0'
		dst = append(dst, 2*pair+1)
	}
	if len(digits) == 1 {
		dst = append(dst, 2*(digits[0]-'0')*10+1)
	}
	const zeros = 1 // The byte of the pair 00.
	for dst[len(dst)-1] == zeros {
		dst = dst[:len(dst)-1]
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

// AppendExactKey is Number.AppendKey for the very value of a finite float, where NumberOfFloat gives the shortest decimal
// that stands for it. So 0.1 is a little more than the decimal 0.1, and 2**60 equals that integer.
func AppendExactKey(dst []byte, f float64) []byte {
	const mantissaBits = 53
	if f == math.Trunc(f) && math.Abs(f) < 1<<mantissaBits {
		return NumberOf(int64(f), 0).AppendKey(dst)
	}
	// Each binary place after the point takes one decimal place.
	fraction, exponent := math.Frexp(math.Abs(f))
	places := max(mantissaBits-bits.TrailingZeros64(uint64(fraction*(1<<mantissaBits)))-exponent, 0)
	var buf [2 * usualDigits]byte
	digits := strconv.AppendFloat(buf[:0], math.Abs(f), 'f', places, 64)
	if places > 0 {
		digits = slices.Delete(digits, len(digits)-places-1, len(digits)-places)
	}
	start := len(dst)
	return finishKey(appendLongKey(dst, bytes.TrimLeft(digits, "0"), places), start, f < 0)
}
