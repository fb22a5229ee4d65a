package fields

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// MaxDigits is how many digits a number may have on each side of the point, when it is written out with no exponent.
// It covers the range of a float64, and bounds what one addition can cost.
const MaxDigits = 1000

// A Number is an exact decimal: a coefficient times 10 to the power of -scale. It remembers how many decimals it was
// written with, and whether it had an exponent. The zero Number is 0.
//
// A Number whose coefficient does not fit in an int64 borrows the text that it was parsed from.
type Number struct {
	// coefficient is only the sign, 1 or -1, if long is set.
	coefficient int64
	// long holds the digits of a larger coefficient, from the first that is not 0. The point may be among them.
	// It is a string, and not a slice, because the compiler keeps a struct in registers only up to four words.
	long        string
	scale       int32
	hasExponent bool
}

// NumberOf returns unscaled times 10 to the power of -scale.
func NumberOf(unscaled int64, scale int) Number {
	if unscaled == math.MinInt64 { // Its magnitude does not fit.
		return Number{coefficient: -1, long: "9223372036854775808", scale: int32(scale)}
	}
	return Number{coefficient: unscaled, scale: int32(scale)}
}

// NumberOfFloat returns the shortest decimal that stands for a finite float of 32 or 64 bits. It counts as written with an exponent.
func NumberOfFloat(f float64, bits int) Number {
	var buf [usualDigits]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buf[:0], math.Abs(f), 'e', -1, bits), []byte{'e'})
	n := Number{hasExponent: true, scale: int32(max(len(mantissa)-len("0."), 0))}
	for _, b := range mantissa {
		if b != '.' {
			n.coefficient = n.coefficient*10 + int64(b-'0')
		}
	}
	negative, digits := cutSign(exponent)
	var places int32
	for _, b := range digits {
		places = places*10 + int32(b-'0')
	}
	if negative {
		places = -places
	}
	n.scale -= places
	if f < 0 {
		n.coefficient = -n.coefficient
	}
	return n
}

// ParseNumber reads decimal digits with an optional sign, fraction and exponent. Nothing else is a number:
// not NaN, Inf, hex, underscores or white space.
func ParseNumber(text []byte) (Number, error) {
	negative, unsigned := cutSign(text)
	var magnitude uint64
	point := -1
	for i, b := range unsigned {
		switch {
		case b-'0' <= 9:
			magnitude = magnitude*10 + uint64(b-'0')
		case b == '.' && point < 0:
			point = i
		default:
			return parseAny(text)
		}
	}
	digits, scale := len(unsigned), 0
	if point >= 0 {
		digits--
		scale = digits - point
	}
	if digits == 0 || digits > int64Digits {
		return parseAny(text)
	}
	n := Number{coefficient: int64(magnitude), scale: int32(scale)}
	if negative {
		n.coefficient = -n.coefficient
	}
	return n, nil
}

// parseAny is ParseNumber for text that is long, has an exponent, or is no number.
func parseAny(text []byte) (Number, error) {
	negative, unsigned := cutSign(text)
	whole, rest := cutDigits(unsigned)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	exponent, ok := parseExponent(rest)
	if !ok || len(whole)+len(fraction) == 0 {
		return Number{}, fmt.Errorf("%s is not a number", quote(text))
	}

	significant := bytes.TrimLeft(unsigned[:len(unsigned)-len(rest)], "0.")
	digits := len(significant)
	if bytes.IndexByte(significant, '.') >= 0 {
		digits--
	}
	scale := int64(len(fraction)) - exponent
	if scale > MaxDigits {
		return Number{}, fmt.Errorf("%s has more than %d digits after the point", quote(text), MaxDigits)
	}
	if int64(digits)-scale > MaxDigits {
		return Number{}, fmt.Errorf("%s has more than %d digits before the point", quote(text), MaxDigits)
	}

	n := Number{scale: int32(scale), hasExponent: len(rest) > 0}
	var magnitude uint64
	for _, b := range significant {
		if b != '.' {
			magnitude = magnitude*10 + uint64(b-'0')
		}
	}
	// One more digit than always fits in an int64 cannot wrap a uint64.
	if digits > int64Digits+1 || magnitude > math.MaxInt64 {
		n.long = unsafe.String(unsafe.SliceData(significant), len(significant))
		magnitude = 1
	}
	n.coefficient = int64(magnitude)
	if negative {
		n.coefficient = -n.coefficient
	}
	return n, nil
}

// parseExponent reads text such as "e-7". Empty text is the exponent 0.
func parseExponent(text []byte) (exponent int64, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	negative, unsigned := cutSign(text[1:])
	digits, rest := cutDigits(unsigned)
	if text[0] != 'e' && text[0] != 'E' || len(digits) == 0 || len(rest) > 0 {
		return 0, false
	}
	const pastAnyLimit = 1 << 50
	for _, b := range digits {
		exponent = min(exponent*10+int64(b-'0'), pastAnyLimit)
	}
	if negative {
		return -exponent, true
	}
	return exponent, true
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	end := 0
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	return text[:end], text[end:]
}

// Int returns the number if it was written as an integer that fits.
func (n Number) Int() (int64, bool) {
	return n.coefficient, n.scale == 0 && n.long == "" && !n.hasExponent
}

// Unscaled returns what NumberOf takes, if the number fits and was written with no exponent.
func (n Number) Unscaled() (unscaled int64, scale int, ok bool) {
	return n.coefficient, int(n.scale), n.long == "" && !n.hasExponent
}

// Digits appends the digits of the coefficient, with no zeros before them, and returns the scale and the sign too.
func (n Number) Digits(dst []byte) (digits []byte, scale int, negative bool) {
	return n.appendDigits(dst), int(n.scale), n.coefficient < 0
}

// WithExponent returns n times 10 to the power of exponent, as if it were written so. The caller keeps within MaxDigits.
func (n Number) WithExponent(exponent int) Number {
	n.scale -= int32(exponent)
	n.hasExponent = true
	return n
}

// HasExponent reports whether the number was written with one.
func (n Number) HasExponent() bool { return n.hasExponent }

// Compare orders numbers by their values, so 1, 1.0 and 1e0 are equal.
func (n Number) Compare(other Number) int {
	if n.scale == other.scale && n.long == "" && other.long == "" {
		return cmp.Compare(n.coefficient, other.coefficient)
	}
	var a, b [usualDigits]byte
	return bytes.Compare(n.AppendKey(a[:0]), other.AppendKey(b[:0]))
}

// MorePrecise chooses between two ways to write one value: no exponent is better than one, and then more decimals
// are better than fewer. If neither is more precise, Append writes the same for both.
func (n Number) MorePrecise(other Number) bool {
	if n.hasExponent != other.hasExponent {
		return other.hasExponent
	}
	return n.scale > other.scale
}

// usualDigits sizes buffers on the stack. Only longer numbers cause an allocation.
const usualDigits = 48

// appendDigits appends the coefficient with no sign.
func (n Number) appendDigits(dst []byte) []byte {
	if n.long == "" {
		return strconv.AppendInt(dst, max(n.coefficient, -n.coefficient), 10)
	}
	before, after, _ := strings.Cut(n.long, ".")
	return append(append(dst, before...), after...)
}

// A number that was written with an exponent keeps one outside this range. From 2^53 on, the plain digits of a float
// would pass for an exact integer.
var smallestPlain, pastPlain = Number{coefficient: 1, scale: 6}, Number{coefficient: 1 << 53}

// Append appends text that ParseNumber reads as the same value. A number that was written with no exponent keeps its
// decimals. Any other is written as a float would be, with no zeros at the end of its fraction.
func (n Number) Append(dst []byte) []byte {
	if n.coefficient < 0 {
		dst = append(dst, '-')
		n.coefficient = -n.coefficient
	}
	var buf [usualDigits]byte
	digits := n.appendDigits(buf[:0])
	if !n.hasExponent {
		return appendPlain(dst, digits, int(n.scale))
	}
	if n.coefficient == 0 {
		return append(dst, '0')
	}
	beforePoint := len(digits) - int(n.scale)
	digits = bytes.TrimRight(digits, "0")
	if n.Compare(smallestPlain) >= 0 && n.Compare(pastPlain) < 0 {
		return appendPlain(dst, digits, len(digits)-beforePoint)
	}
	dst = appendPlain(dst, digits, len(digits)-1)
	return fmt.Appendf(dst, "e%+03d", beforePoint-1)
}

// appendPlain appends digits times 10 to the power of -scale, with no exponent.
func appendPlain(dst, digits []byte, scale int) []byte {
	switch beforePoint := len(digits) - scale; {
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case beforePoint <= 0:
		dst = appendZeros(append(dst, "0."...), -beforePoint)
		return append(dst, digits...)
	default:
		dst = append(append(dst, digits[:beforePoint]...), '.')
		return append(dst, digits[beforePoint:]...)
	}
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}
