package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	pq "github.com/parquet-go/parquet-go/format"
)

// maxBoundBytes keeps the footer small. A chunk whose least or greatest value is longer states neither.
const maxBoundBytes = 128

// A valueOrder compares two values as statistics hold them: PLAIN, but with no length.
type valueOrder func(a, b []byte) int

func orderOfValues(physical pq.Type, unsigned bool) valueOrder {
	le := binary.LittleEndian
	switch {
	case physical == pq.Int32 && unsigned:
		return func(a, b []byte) int { return cmp.Compare(le.Uint32(a), le.Uint32(b)) }
	case physical == pq.Int64 && unsigned:
		return func(a, b []byte) int { return cmp.Compare(le.Uint64(a), le.Uint64(b)) }
	case physical == pq.Int32:
		return func(a, b []byte) int { return cmp.Compare(int32(le.Uint32(a)), int32(le.Uint32(b))) }
	case physical == pq.Int64:
		return func(a, b []byte) int { return cmp.Compare(int64(le.Uint64(a)), int64(le.Uint64(b))) }
	case physical == pq.Float || physical == pq.Double:
		return func(a, b []byte) int { return cmp.Compare(plainFloat(a), plainFloat(b)) }
	case physical == pq.FixedLenByteArray: // Only decimals are written so.
		return func(a, b []byte) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) }
	}
	return bytes.Compare
}

func plainFloat(value []byte) float64 {
	if len(value) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(value))
}

// valueBounds holds the least and the greatest value of a column chunk, by which readers skip row groups.
// Both are nil until there is a value. Of a long one, only enough is kept to tell that it is too long.
type valueBounds struct {
	least, greatest []byte
}

// include widens the bounds by some PLAIN values.
func (b *valueBounds) include(plain []byte, width int, order valueOrder) {
	least, greatest := b.least, b.greatest
	for len(plain) > 0 {
		size := plainSize(plain, width)
		value := plain[:size]
		plain = plain[size:]
		if width == 0 {
			value = value[lengthBytes:min(size, lengthBytes+maxBoundBytes+1)]
		}
		switch {
		case least == nil:
			least, greatest = value, value
		case order(value, greatest) > 0:
			greatest = value
		case order(value, least) < 0:
			least = value
		}
	}
	b.least, b.greatest = bytes.Clone(least), bytes.Clone(greatest)
}

// stated returns the bounds for the footer, or nil.
func (b *valueBounds) stated(physical pq.Type) (least, greatest []byte) {
	if b.least == nil || max(len(b.least), len(b.greatest)) > maxBoundBytes {
		return nil, nil
	}
	if physical != pq.Float && physical != pq.Double {
		return b.least, b.greatest
	}
	// NaN is least to cmp.Compare. Readers differ on where it belongs, so any bounds could make one skip it wrongly.
	if math.IsNaN(plainFloat(b.least)) {
		return nil, nil
	}
	// The format asks that a bound of zero take in both zeros.
	const signBit = 0x80
	last := len(b.least) - 1
	if plainFloat(b.least) == 0 {
		b.least[last] = signBit
	}
	if plainFloat(b.greatest) == 0 {
		b.greatest[last] = 0
	}
	return b.least, b.greatest
}
