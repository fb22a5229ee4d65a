package types

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var errOutOfRange = errors.New("it is out of range")

// powersOfTen has all that fit in an int64.
var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// toExact converts to an integer or a decimal.
func (c *Converter) toExact(v row.Value, t *model.Type) (row.Value, error) {
	n, err := c.numberOf(v)
	if err != nil {
		return v, err
	}
	scale := int(t.Scale)
	// Most values are written with the decimals that their column has.
	if unscaled, written, ok := n.Unscaled(); ok && written == scale {
		return exactValue(unscaled, t)
	}
	var buf [usualDigits]byte
	x := exactOf(n, buf[:0])
	switch {
	case x.scale > scale && scale == 0:
		return v, errors.New("it has a fraction")
	case x.scale > scale:
		return v, fmt.Errorf("it has %d digits after the point", x.scale)
	case x.whole() > int(wholeDigitsOf(t)):
		return v, errOutOfRange
	}
	if unscaled, ok := x.unscaled(scale); ok {
		return exactValue(unscaled, t)
	}
	kind := row.Decimal
	if t.Kind == kindInt {
		kind = row.Int
		if _, fits := x.magnitude(0); !fits || x.negative || !t.Unsigned || t.Bits < 64 {
			return v, errOutOfRange
		}
	}
	start := len(c.scratch)
	c.scratch = x.appendPlain(c.scratch, scale)
	return row.Literal(kind, c.scratch[start:]), nil
}

// numberOf is Number, except that a large float has all its digits, and not zeros after the first few.
func (c *Converter) numberOf(v row.Value) (fields.Number, error) {
	n, err := v.Number()
	if err != nil || v.Kind() != row.Float || v.IsLiteral() || math.Abs(v.Float64()) < float64(largestSureInt(bitsOf(v))) {
		return n, err
	}
	start := len(c.scratch)
	c.scratch = strconv.AppendFloat(c.scratch, v.Float64(), 'f', 0, 64)
	return fields.ParseNumber(c.scratch[start:])
}

func bitsOf(float row.Value) int32 {
	if float.IsFloat32() {
		return 32
	}
	return 64
}

// exactValue returns an integer or a decimal of type t, if it is within the range of t.
func exactValue(unscaled int64, t *model.Type) (row.Value, error) {
	if t.Kind == kindInt {
		if !intHolds(t, bitsWithoutSign(unscaled), unscaled < 0) {
			return row.Value{}, errOutOfRange
		}
		return row.IntValue(unscaled), nil
	}
	if int(t.Precision) < len(powersOfTen) && magnitudeOf(unscaled) >= uint64(powersOfTen[t.Precision]) {
		return row.Value{}, errOutOfRange
	}
	return row.DecimalValue(unscaled, int(t.Scale)), nil
}

func magnitudeOf(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// toFloat returns the nearest float, since hardly any fraction is one exactly. An integer must keep its value.
func toFloat(v row.Value, bits int32) (row.Value, error) {
	if v.Kind() == row.Float && !v.IsLiteral() {
		f := v.Float64()
		return floatValue(f, bits, f == 0 || math.IsInf(f, 0))
	}
	if f, ok := namedFloat(v); ok {
		return floatValue(f, bits, true)
	}
	n, err := v.Number()
	if err != nil {
		return v, err
	}
	var buf [usualDigits]byte
	x := exactOf(n, buf[:0])
	f := x.nearestFloat(bits)
	if len(x.digits) == 0 && bytes.HasPrefix(bytes.TrimSpace(v.Bytes()), []byte{'-'}) {
		f = math.Copysign(0, -1)
	}
	isLargeInt := x.scale <= 0 && !n.HasExponent() && math.Abs(f) >= float64(largestSureInt(bits))
	// A large float is written with zeros after its first digits, and ".0".
	isWrittenFloat := isLargeInt && x.writtenScale > 0 && x.survivesFloat(bits)
	if isLargeInt && !isWrittenFloat && !math.IsInf(f, 0) && !x.isExactly(f) {
		return v, errors.New("it would lose digits")
	}
	return floatValue(f, bits, len(x.digits) == 0)
}

// isExactly reports whether f, which is near the integer x, is x.
func (x exact) isExactly(f float64) bool {
	var mine, its [usualDigits]byte
	return bytes.Equal(x.appendPlain(mine[:0], 0), strconv.AppendFloat(its[:0], f, 'f', 0, 64))
}

// floatValue refuses a number that has become zero or infinite, unless it was so already.
func floatValue(f float64, bits int32, wasZeroOrInfinite bool) (row.Value, error) {
	v := row.FloatValue(f)
	if bits == 32 {
		v = row.Float32Value(float32(f))
	}
	if !wasZeroOrInfinite && (v.Float64() == 0 || math.IsInf(v.Float64(), 0)) {
		return v, errOutOfRange
	}
	return v, nil
}

// namedFloat reads the floats that have no digits.
func namedFloat(v row.Value) (float64, bool) {
	if v.Kind() != row.Text {
		return 0, false
	}
	switch word := bytes.TrimSpace(v.Bytes()); {
	case len(word) == 0 || word[len(word)-1] <= '9':
	case isAnyOf(word, "nan"):
		return math.NaN(), true
	case isAnyOf(word, "inf", "+inf", "infinity", "+infinity"):
		return math.Inf(1), true
	case isAnyOf(word, "-inf", "-infinity"):
		return math.Inf(-1), true
	}
	return 0, false
}
