package parquet

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Between floats and decimals, "exactly" means that the digits read back the same: 0.1 is held by both.

// numberTextBytes sizes buffers on the stack. Only a longer number causes an allocation.
const numberTextBytes = maxWrittenDigits + 4

func storedInt(v row.Value, t *model.Type) (word uint64, exact bool) {
	n := scaledNumber{negative: v.Int64() < 0}
	n.magnitude[0] = uint64(max(v.Int64(), -v.Int64())) // The least int64 is its own negation, which converts to 1<<63.
	if v.Kind() != row.Int || v.IsLiteral() {
		const uint64Digits = 20
		n, exact = scaleNumber(v, 0, uint64Digits)
		if !exact || n.magnitude[1] != 0 {
			return 0, false
		}
	}
	largest := uint64(math.MaxUint64) >> (64 - cmp.Or(t.Bits, 64))
	switch {
	case t.Unsigned && n.negative:
		largest = 0
	case t.Unsigned:
	case n.negative:
		largest = largest/2 + 1
	default:
		largest /= 2
	}
	return n.word(), n.magnitude[0] <= largest
}

func storedDecimal(v row.Value, t *model.Type) (word uint64, exact bool) {
	precision := int(decimalPrecision(t))
	if v.Kind() == row.Decimal && !v.IsLiteral() && v.Scale() == int(t.Scale) {
		limit := int64(math.Pow10(precision)) // A float holds the powers of ten up to 22.
		return uint64(v.Int64()), -limit < v.Int64() && v.Int64() < limit
	}
	n, exact := scaleNumber(v, int(t.Scale), precision)
	return n.word(), exact
}

func storedFloat(v row.Value, size int) (f float64, exact bool) {
	switch {
	case !v.Kind().IsNumber():
		return 0, false
	case v.Kind() == row.Int && !v.IsLiteral() && -1<<24 <= v.Int64() && v.Int64() <= 1<<24:
		return float64(v.Int64()), true
	case v.Kind() == row.Float:
		f = v.Float64()
		if !v.IsLiteral() {
			return f, size == 64 || float64(float32(f)) == f || math.IsNaN(f)
		}
		// A literal float stands for the nearest one, unless it is out of their range.
		if size == 64 && f != 0 && !math.IsInf(f, 0) {
			return f, true
		}
	}
	n, err := v.Number()
	if err != nil {
		return 0, false
	}
	var buf [numberTextBytes]byte
	f, err = strconv.ParseFloat(string(row.AppendText(buf[:0], v)), size)
	if err != nil {
		return 0, false
	}
	if v.Kind() != row.Int {
		return f, fields.NumberOfFloat(f, size).Compare(n) == 0
	}
	whole, err := fields.ParseNumber(strconv.AppendFloat(buf[:0], f, 'f', 0, 64))
	return f, err == nil && whole.Compare(n) == 0
}

// A scaledNumber is an integer of up to maxWrittenDigits digits.
type scaledNumber struct {
	magnitude [4]uint64 // the least significant word first
	negative  bool
}

// scaleNumber returns v times 10 to the power of scale, if that is an integer of at most so many digits.
func scaleNumber(v row.Value, scale, precision int) (n scaledNumber, exact bool) {
	if !v.Kind().IsNumber() {
		return n, false
	}
	text := v.Bytes()
	if !v.IsLiteral() {
		number, err := v.Number()
		if err != nil {
			return n, false
		}
		var buf [numberTextBytes]byte
		text = number.Append(buf[:0])
	}
	text, n.negative = bytes.CutPrefix(text, []byte{'-'})
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(string(text[e+1:]), 10, 32)
		if err != nil {
			return n, false
		}
		text = text[:e]
		scale += int(exponent)
	}
	whole, _, _ := bytes.Cut(text, []byte{'.'})
	// places counts the digits that are left before the point of the result.
	places := len(whole) + scale
	for _, digit := range text {
		if digit == '.' {
			continue
		}
		if digit != '0' && (places <= 0 || places > precision) {
			return n, false
		}
		if places > 0 {
			n.appendDigit(digit - '0')
		}
		places--
	}
	for range min(places, precision) {
		n.appendDigit(0)
	}
	return n, true
}

func (n *scaledNumber) appendDigit(digit byte) {
	carry := uint64(digit)
	for i, word := range n.magnitude {
		high, low := bits.Mul64(word, 10)
		n.magnitude[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
}

// word returns the last 64 bits of the two's complement.
func (n *scaledNumber) word() uint64 {
	if n.negative {
		return -n.magnitude[0]
	}
	return n.magnitude[0]
}

// appendBigEndian appends the last bytes of the two's complement.
func (n *scaledNumber) appendBigEndian(dst []byte, size int) []byte {
	words := n.magnitude
	if n.negative {
		var borrow uint64
		for i, word := range words {
			words[i], borrow = bits.Sub64(0, word, borrow)
		}
	}
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(words[i/8]>>(i%8*8)))
	}
	return dst
}
