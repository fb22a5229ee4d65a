package parquet

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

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

// A scaledNumber is an integer of up to types.MaxPrecision digits.
type scaledNumber struct {
	magnitude [4]uint64 // the least significant word first
	negative  bool
}

// scaleNumber returns v times 10 to the power of scale, if that is an integer of at most so many digits.
func scaleNumber(v row.Value, scale, precision int) (n scaledNumber, exact bool) {
	var buf [types.MaxPrecision]byte
	digits, negative, exact := types.AppendUnscaled(buf[:0], v, scale, precision)
	n.negative = negative
	for _, digit := range digits {
		n.appendDigit(digit - '0')
	}
	return n, exact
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
