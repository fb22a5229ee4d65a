package group

import (
	"bytes"
	"errors"
	"math"
	"math/big"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// sum adds numbers exactly. Its state is a byte of flags, the count of the numbers, and then their packed fields.Sum.
type sum struct {
	isMean  bool
	scratch fields.Sum
	text    []byte
}

// The flags say what the numbers have included.
const (
	hasFloat = 1 << iota
	hasExponent
	hasInfinity
	hasNegativeInfinity

	// hasNaN is both infinities, since their sum is NaN too.
	hasNaN = hasInfinity | hasNegativeInfinity
)

const countAt, packedAt = 1, 9

func (s *sum) appendState(dst []byte, v row.Value) ([]byte, error) {
	var flags byte
	if v.Kind() == row.Float {
		flags = hasFloat
	}
	n, err := v.Number()
	switch {
	case err == nil && n.HasExponent():
		flags = hasExponent
	case err == nil:
	case !errors.Is(err, row.ErrNotFinite):
		return nil, err
	case math.IsNaN(v.Float64()):
		flags = hasNaN
	case v.Float64() > 0:
		flags = hasInfinity
	default:
		flags = hasNegativeInfinity
	}
	return s.appendTotal(dst, flags, 1, n), nil
}

// appendTotal appends the state of count numbers that add up to total.
func (s *sum) appendTotal(dst []byte, flags byte, count int64, total fields.Number) []byte {
	return s.scratch.Pack(le.AppendUint64(append(dst, flags), uint64(count)), total)
}

func (*sum) add(state []byte, v *row.Value) bool {
	unscaled, scale := v.Int64(), v.Scale()
	if kind := v.Kind(); kind != row.Int && kind != row.Decimal || v.IsLiteral() {
		n, err := v.Number()
		var fits bool
		if unscaled, scale, fits = n.Unscaled(); err != nil || !fits || kind == row.Float && state[0]&hasFloat == 0 {
			return false
		}
	}
	if !fields.AddToPacked(state[packedAt:], unscaled, scale) {
		return false
	}
	le.PutUint64(state[countAt:], le.Uint64(state[countAt:])+1)
	return true
}

func (s *sum) merge(earlier, later []byte) ([]byte, error) {
	earlier[0] |= later[0]
	le.PutUint64(earlier[countAt:], le.Uint64(earlier[countAt:])+le.Uint64(later[countAt:]))
	packed := s.scratch.MergePacked(earlier[packedAt:], later[packedAt:])
	if &packed[0] == &earlier[packedAt] {
		return earlier[:packedAt+len(packed)], nil
	}
	return append(earlier[:packedAt], packed...), nil
}

func (s *sum) result(state []byte) (row.Value, error) {
	if len(state) == 0 {
		return row.NullValue(), nil
	}
	flags := state[0]
	switch flags & hasNaN {
	case hasNaN:
		return row.FloatValue(math.NaN()), nil
	case hasInfinity:
		return row.FloatValue(math.Inf(1)), nil
	case hasNegativeInfinity:
		return row.FloatValue(math.Inf(-1)), nil
	}
	s.scratch.Reset()
	s.scratch.AddPacked(state[packedAt:])
	s.text = s.scratch.AppendExact(s.text[:0])
	switch exact := row.Literal(row.Float, s.text); {
	case s.isMean:
		return row.FloatValue(divide(s.text, int64(le.Uint64(state[countAt:])))), nil
	case flags&hasExponent != 0:
		// Such numbers are floats already, so their exact sum would show digits that none of them meant.
		return row.FloatValue(exact.Float64()), nil
	case flags&hasFloat != 0:
		return exact, nil
	}
	return exactValue(s.text), nil
}

// exactValue returns the Int or the Decimal that text, which has no exponent, spells. It may borrow text.
func exactValue(text []byte) row.Value {
	n, err := fields.ParseNumber(text)
	unscaled, scale, fits := n.Unscaled()
	switch {
	case err != nil || !fits:
		return row.Literal(kindOfDigits(text), text)
	case scale == 0:
		return row.IntValue(unscaled)
	}
	return row.DecimalValue(unscaled, scale)
}

func kindOfDigits(text []byte) row.Kind {
	if bytes.IndexByte(text, '.') >= 0 {
		return row.Decimal
	}
	return row.Int
}

// divide returns the float that is nearest to an exact sum over a count.
func divide(total []byte, count int64) float64 {
	const exactInAFloat = 1 << 53
	if n, err := fields.ParseNumber(total); err == nil {
		unscaled, scale, fits := n.Unscaled()
		divisor := float64(count) * math.Pow10(scale)
		if fits && max(unscaled, -unscaled) < exactInAFloat && divisor < exactInAFloat {
			return float64(unscaled) / divisor // Both are exact, so this rounds once.
		}
	}
	var mean big.Rat
	mean.SetString(string(total))
	nearest, _ := mean.Quo(&mean, big.NewRat(count, 1)).Float64()
	return nearest
}
