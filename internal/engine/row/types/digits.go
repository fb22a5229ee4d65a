package types

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
)

// usualDigits sizes buffers on the stack. Only longer numbers cause an allocation.
const usualDigits = MaxPrecision + 20

// An exact is a number taken apart: digits times 10 to the power of -scale.
type exact struct {
	// digits has no zeros at either end, so it is empty for 0.
	digits   []byte
	scale    int
	negative bool
	// writtenScale counts the zeros at the end too.
	writtenScale int
}

// exactOf keeps the digits in buf, which must be empty.
func exactOf(n fields.Number, buf []byte) exact {
	all, scale, negative := n.Digits(buf)
	digits := bytes.TrimRight(all, "0")
	if len(digits) == 0 {
		return exact{writtenScale: scale}
	}
	return exact{digits: digits, scale: scale - (len(all) - len(digits)), negative: negative, writtenScale: scale}
}

// whole is how many digits come before the point. It is negative if zeros follow the point.
func (x exact) whole() int { return len(x.digits) - x.scale }

// magnitude returns the size of x times 10 to the power of scale, if that fits. It must be an integer.
func (x exact) magnitude(scale int) (uint64, bool) {
	var m uint64
	for i := range x.whole() + scale {
		var digit uint64
		if i < len(x.digits) {
			digit = uint64(x.digits[i] - '0')
		}
		if m > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		m = m*10 + digit
	}
	return m, true
}

// unscaled is magnitude with its sign.
func (x exact) unscaled(scale int) (int64, bool) {
	m, ok := x.magnitude(scale)
	if x.negative {
		return -int64(m), ok && m <= 1<<63
	}
	return int64(m), ok && m < 1<<63
}

// appendPlain appends x with scale digits after the point, which must be enough.
func (x exact) appendPlain(dst []byte, scale int) []byte {
	if x.negative {
		dst = append(dst, '-')
	}
	whole := x.whole()
	for i := min(whole-1, 0); i < whole+scale; i++ {
		if i == whole {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(x.digits) {
			dst = append(dst, x.digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}

// nearestFloat is infinite if x is too large for a float of that size.
func (x exact) nearestFloat(bits int32) float64 {
	var buf [usualDigits]byte
	text := append(append(buf[:0], '0'), x.digits...)
	text = strconv.AppendInt(append(text, 'e'), int64(-x.scale), 10)
	f, _ := strconv.ParseFloat(borrow(text), int(bits))
	if x.negative {
		return -f
	}
	return f
}

// sureDigits is how many digits a number may have, and be sure to come back unchanged from a float of that size.
func sureDigits(bits int32) int32 {
	if bits == 32 {
		return 6
	}
	return 15
}

// largestSureInt is the integer up to which a float of that size holds all of them.
func largestSureInt(bits int32) uint64 {
	if bits == 32 {
		return 1 << 24
	}
	return 1 << 53
}

// survivesFloat reports whether the nearest float, written as shortly as it can be, has the digits of x.
func (x exact) survivesFloat(bits int32) bool {
	const withinAnyFloat = 37
	if len(x.digits) <= int(sureDigits(bits)) && max(x.whole(), -x.whole()) <= withinAnyFloat {
		return true
	}
	return x.isNearestFloatWritten(-1, bits)
}

// isFloatInFull reports whether x is a float with more digits than it needs, as C writes 0.1 as 0.10000000000000001.
func (x exact) isFloatInFull() bool { return x.isNearestFloatWritten(len(x.digits)-1, 64) }

// isNearestFloatWritten reports whether the nearest float has the digits of x when it is written with so many after the first.
func (x exact) isNearestFloatWritten(decimals int, bits int32) bool {
	f := math.Abs(x.nearestFloat(bits))
	var buf [usualDigits]byte
	mantissa, _, _ := bytes.Cut(strconv.AppendFloat(buf[:0], f, 'e', decimals, int(bits)), []byte{'e'})
	return mantissa[0] == x.digits[0] && bytes.Equal(mantissa[min(len("0."), len(mantissa)):], x.digits[1:])
}

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
