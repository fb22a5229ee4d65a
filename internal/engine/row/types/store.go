package types

import (
	"math"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A writer stores numbers with these functions, so that it accepts every value for which a Learner chose the type.

// ExactFloat returns v as a float of 32 or 64 bits, if v is a number that this keeps: a float or an integer must have
// the same value, and any other number must give back its digits, as 0.1 does.
func ExactFloat(v row.Value, bits int32) (f float64, ok bool) {
	switch {
	case !v.Kind().IsNumber():
		return 0, false
	case v.Kind() == row.Int && !v.IsLiteral() && magnitudeOf(v.Int64()) <= largestSureInt(bits):
		return float64(v.Int64()), true
	case v.Kind() == row.Float && !v.IsLiteral():
		f = v.Float64()
		return f, bits == 64 || float64(float32(f)) == f || math.IsNaN(f)
	}
	n, err := v.Number()
	if err != nil {
		return 0, false
	}
	var buf [usualDigits]byte
	x := exactOf(n, buf[:0])
	if len(x.digits) == 0 && v.IsLiteral() {
		return v.Float64(), true // It may be -0.
	}
	f = x.nearestFloat(bits)
	if v.Kind() == row.Int {
		return f, x.isExactly(f)
	}
	return f, x.survivesFloat(bits) || bits == 64 && v.Kind() == row.Float && x.isFloatInFull()
}

// AppendUnscaled appends the digits of v times 10 to the power of scale, if that is an integer of at most so many digits.
// There are none for 0. dst must be empty.
func AppendUnscaled(dst []byte, v row.Value, scale, precision int) (digits []byte, negative, ok bool) {
	if !v.Kind().IsNumber() {
		return dst, false, false
	}
	n, err := v.Number()
	if err != nil {
		return dst, false, false
	}
	x := exactOf(n, dst)
	if len(x.digits) == 0 {
		return dst, false, true
	}
	// The shortest digits of a large float end in zeros that are not its own.
	isRounded := v.Kind() == row.Float && !v.IsLiteral() && x.scale <= 0 && !x.isExactly(v.Float64())
	if x.scale > scale || x.whole()+scale > precision || isRounded {
		return dst, false, false
	}
	digits = x.digits
	for range scale - x.scale {
		digits = append(digits, '0')
	}
	return digits, x.negative, true
}
