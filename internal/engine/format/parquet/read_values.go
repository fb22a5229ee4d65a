package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strconv"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A valueConverter turns a batch of physical values into what they stand for.
type valueConverter struct {
	layout valueLayout
	shared *sharedState
	// text holds the values that had to be spelled out, such as long decimals. They last until it is emptied.
	text []byte
}

func (c *valueConverter) ofInts(source intSource) valueSource {
	return func(dst []row.Value) error {
		ints := c.shared.ints[:len(dst)]
		if err := source(ints); err != nil {
			return err
		}
		c.convertInts(dst, ints)
		return nil
	}
}

func (c *valueConverter) ofArrays(source arraySource) valueSource {
	return func(dst []row.Value) error {
		arrays := c.shared.arrays[:len(dst)]
		if err := source(arrays); err != nil {
			return err
		}
		return c.convertArrays(dst, arrays)
	}
}

// convertAll is inlined with its function, so that no value costs a call.
func convertAll[T any](dst []row.Value, src []T, convert func(T) row.Value) {
	for i, v := range src {
		dst[i] = convert(v)
	}
}

func (c *valueConverter) convertInts(dst []row.Value, ints []int64) {
	typ := c.layout.typ
	switch kind, scale := typ.Kind, int(typ.Scale); {
	case kind == model.Type_KIND_BOOL:
		convertAll(dst, ints, func(n int64) row.Value { return row.BoolValue(n != 0) })
	case kind == model.Type_KIND_INT && !typ.Unsigned:
		convertAll(dst, ints, func(n int64) row.Value { return row.IntValue(n) })
	case kind == model.Type_KIND_INT && c.layout.physical == pq.Int32:
		convertAll(dst, ints, func(n int64) row.Value { return row.IntValue(int64(uint32(n))) })
	case kind == model.Type_KIND_INT:
		convertAll(dst, ints, c.unsigned)
	case kind == model.Type_KIND_DECIMAL:
		convertAll(dst, ints, func(n int64) row.Value { return row.DecimalValue(n, scale) })
	case kind == model.Type_KIND_FLOAT && typ.Bits == 32:
		convertAll(dst, ints, func(n int64) row.Value { return row.Float32Value(math.Float32frombits(uint32(n))) })
	case kind == model.Type_KIND_FLOAT:
		convertAll(dst, ints, func(n int64) row.Value { return row.FloatValue(math.Float64frombits(uint64(n))) })
	case kind == model.Type_KIND_DATE:
		convertAll(dst, ints, func(n int64) row.Value { return row.DateValue(n) })
	case kind == model.Type_KIND_TIME:
		unit := int64(math.Pow10(9 - scale))
		convertAll(dst, ints, func(n int64) row.Value { return row.TimeValue(n * unit) })
	case kind == model.Type_KIND_TIMESTAMP:
		perSecond, unit := int64(math.Pow10(scale)), int64(math.Pow10(9-scale))
		convertAll(dst, ints, func(n int64) row.Value {
			seconds, rest := floorDivide(n, perSecond)
			return row.TimestampValue(seconds, int(rest*unit), typ.Utc)
		})
	default:
		convertAll(dst, ints, func(int64) row.Value { return row.NullValue() })
	}
}

func (c *valueConverter) convertArrays(dst []row.Value, arrays [][]byte) error {
	switch kind := c.layout.typ.Kind; {
	case kind == model.Type_KIND_TEXT && c.layout.physical == pq.ByteArray:
		convertAll(dst, arrays, func(b []byte) row.Value { return row.TextValue(b) })
	case kind == model.Type_KIND_TEXT:
		convertAll(dst, arrays, c.uuid)
	case kind == model.Type_KIND_BYTES:
		convertAll(dst, arrays, func(b []byte) row.Value { return row.BytesValue(b) })
	case kind == model.Type_KIND_FLOAT:
		convertAll(dst, arrays, float16Value)
	case kind == model.Type_KIND_TIMESTAMP:
		convertAll(dst, arrays, int96Value)
	case kind == model.Type_KIND_DECIMAL:
		for i, b := range arrays {
			if dst[i] = c.decimal(b); dst[i].IsNull() {
				return errors.New("a decimal has more digits than its type")
			}
		}
	default:
		convertAll(dst, arrays, func([]byte) row.Value { return row.NullValue() })
	}
	return nil
}

func floorDivide(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

func (c *valueConverter) unsigned(n int64) row.Value {
	if n >= 0 {
		return row.IntValue(n)
	}
	start := len(c.text)
	c.text = strconv.AppendUint(c.text, uint64(n), 10)
	return row.Literal(row.Int, c.text[start:])
}

func (c *valueConverter) uuid(b []byte) row.Value {
	start := len(c.text)
	for _, group := range [...][]byte{b[:4], b[4:6], b[6:8], b[8:10]} {
		c.text = append(hex.AppendEncode(c.text, group), '-')
	}
	c.text = hex.AppendEncode(c.text, b[10:])
	return row.TextValue(c.text[start:])
}

func float16Value(b []byte) row.Value {
	half := binary.LittleEndian.Uint16(b)
	var f float64
	switch exponent, fraction := int(half>>10&31), float64(half&1023); {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 31:
		f = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if half>>15 == 1 {
		f = -f
	}
	return row.Float32Value(float32(f))
}

// int96Value reads the nanoseconds of a day, and then the day's Julian number. The file does not say on which clock.
func int96Value(b []byte) row.Value {
	const julianEpoch = 2_440_588
	seconds, nanoseconds := floorDivide(int64(binary.LittleEndian.Uint64(b)), 1e9)
	days := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - julianEpoch
	return row.TimestampValue(days*row.SecondsInADay+seconds, int(nanoseconds), false)
}

// decimal reads a big-endian integer in two's complement. It returns null for one that is too long for the column.
func (c *valueConverter) decimal(b []byte) row.Value {
	var sign int64
	if len(b) > 0 {
		sign = int64(int8(b[0])) >> 7
	}
	for len(b) > 8 && b[0] == byte(sign) && int64(int8(b[1]))>>7 == sign {
		b = b[1:]
	}
	if len(b) <= 8 {
		n := sign
		for _, next := range b {
			n = n<<8 | int64(next)
		}
		return row.DecimalValue(n, int(c.layout.typ.Scale))
	}
	// A byte holds more than two digits.
	if len(b) > max(16, int(c.layout.typ.Precision)/2+1) {
		return row.NullValue()
	}
	start := len(c.text)
	c.text = appendLongDecimal(c.text, b, int(c.layout.typ.Scale))
	return row.Literal(row.Decimal, c.text[start:])
}

// appendLongDecimal does without math/big, which would allocate for each value.
func appendLongDecimal(dst, b []byte, scale int) []byte {
	negative := b[0] >= 0x80
	words := make([]uint64, 0, 8) // the magnitude, lowest word first
	carry := uint64(1)
	for end := len(b); end > 0; end -= 8 {
		word := uint64(int64(int8(b[0])) >> 7)
		for _, next := range b[max(end-8, 0):end] {
			word = word<<8 | uint64(next)
		}
		if negative {
			word, carry = bits.Add64(^word, 0, carry)
		}
		words = append(words, word)
	}
	// The digits are found from the lowest up, nineteen at a time.
	start := len(dst)
	for len(words) > 0 || len(dst)-start <= scale {
		var rest uint64
		for i := len(words) - 1; i >= 0; i-- {
			words[i], rest = bits.Div64(rest, words[i], 1e19)
		}
		if len(words) > 0 && words[len(words)-1] == 0 {
			words = words[:len(words)-1]
		}
		for range 19 {
			dst = append(dst, '0'+byte(rest%10))
			rest /= 10
		}
	}
	for len(dst)-start > scale+1 && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if scale > 0 {
		dst = slices.Insert(dst, start+scale, '.')
	}
	if negative {
		dst = append(dst, '-')
	}
	slices.Reverse(dst[start:])
	return dst
}
