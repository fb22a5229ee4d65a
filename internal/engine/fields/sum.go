package fields

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// int64Digits is how many digits always fit in an int64.
const int64Digits = 18

var powersOfTen = [int64Digits + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// A Sum adds numbers exactly, so neither their order nor their grouping shows in its result. It keeps its memory across a
// Reset, so adding seldom allocates. The zero Sum is 0. A Sum must not be copied.
type Sum struct {
	// The value is small plus large, times 10 to the power of -scale. large takes only what does not fit in small.
	small int64
	large big.Int
	// scale is the most decimals that any number had.
	scale int
	// hasExponent says that some number had one.
	hasExponent bool

	// Scratch space.
	term, word big.Int
	digits     []byte
}

// Reset makes the sum 0.
func (s *Sum) Reset() {
	s.small, s.scale, s.hasExponent = 0, 0, false
	s.large.SetInt64(0)
}

// Add adds a number.
func (s *Sum) Add(n Number) {
	s.hasExponent = s.hasExponent || n.hasExponent
	if n.long == "" {
		s.addSmall(n.coefficient, int(n.scale))
		return
	}
	var buf [usualDigits]byte
	s.term.SetInt64(0)
	for digits := n.appendDigits(buf[:0]); len(digits) > 0; {
		chunk := digits[:min(len(digits), int64Digits)]
		digits = digits[len(chunk):]
		var value int64
		for _, b := range chunk {
			value = value*10 + int64(b-'0')
		}
		s.shiftLarge(&s.term, len(chunk))
		s.term.Add(&s.term, s.word.SetInt64(value))
	}
	if n.coefficient < 0 {
		s.term.Neg(&s.term)
	}
	s.addTerm(int(n.scale))
}

func (s *Sum) addSmall(coefficient int64, scale int) {
	if scale != s.scale {
		s.raiseScale(scale)
		shifted, fits := shiftSmall(coefficient, s.scale-scale)
		if !fits {
			s.term.SetInt64(coefficient)
			s.addTerm(scale)
			return
		}
		coefficient = shifted
	}
	if overflows(s.small, coefficient) {
		s.carry()
	}
	s.small += coefficient
}

// addTerm adds s.term times 10 to the power of -scale.
func (s *Sum) addTerm(scale int) {
	s.raiseScale(scale)
	s.shiftLarge(&s.term, s.scale-scale)
	s.large.Add(&s.large, &s.term)
}

// raiseScale gives the sum at least so many decimals.
func (s *Sum) raiseScale(scale int) {
	if scale <= s.scale {
		return
	}
	if shifted, fits := shiftSmall(s.small, scale-s.scale); fits {
		s.small = shifted
	} else {
		s.carry()
	}
	s.shiftLarge(&s.large, scale-s.scale)
	s.scale = scale
}

// carry moves all of small into large.
func (s *Sum) carry() {
	s.large.Add(&s.large, s.word.SetInt64(s.small))
	s.small = 0
}

// shiftLarge multiplies n by 10 to the power of places.
func (s *Sum) shiftLarge(n *big.Int, places int) {
	for ; places > 0 && n.Sign() != 0; places -= int64Digits {
		n.Mul(n, s.word.SetInt64(powersOfTen[min(places, int64Digits)]))
	}
}

// shiftSmall multiplies n by 10 to the power of places.
func shiftSmall(n int64, places int) (shifted int64, fits bool) {
	if places > int64Digits {
		return 0, n == 0
	}
	high, low := bits.Mul64(uint64(max(n, -n)), uint64(powersOfTen[places]))
	return n * powersOfTen[places], high == 0 && low <= math.MaxInt64
}

func overflows(a, b int64) bool { return (a+b > a) != (b > 0) }

// Append appends the result. If no number had an exponent, it is exact, with as many decimals as the most precise of
// them. Otherwise it is rounded once to a float64, unless it is a whole int64. The only error is a float too large.
func (s *Sum) Append(dst []byte) ([]byte, error) {
	start := len(dst)
	dst = s.AppendExact(dst)
	if !s.hasExponent {
		return dst, nil
	}
	exact := dst[start:]
	whole, fraction, _ := bytes.Cut(exact, []byte{'.'})
	if len(bytes.TrimRight(fraction, "0")) == 0 {
		if _, err := strconv.ParseInt(string(whole), 10, 64); err == nil {
			return dst[:start+len(whole)], nil
		}
	}
	nearest, err := strconv.ParseFloat(string(exact), 64)
	if err != nil {
		return nil, fmt.Errorf("a sum of numbers with exponents has %d digits, and is too large for a float",
			len(bytes.TrimPrefix(whole, []byte{'-'})))
	}
	s.digits = strconv.AppendFloat(s.digits[:0], nearest, 'e', -1, 64)
	rounded, err := ParseNumber(s.digits)
	return rounded.Append(dst[:start]), err
}

// AppendExact appends the result with all its digits, and no exponent.
func (s *Sum) AppendExact(dst []byte) []byte {
	if s.scale == 0 && s.large.Sign() == 0 {
		return strconv.AppendInt(dst, s.small, 10)
	}
	if s.large.Sign() == 0 {
		s.digits = strconv.AppendInt(s.digits[:0], s.small, 10)
	} else {
		s.carry()
		s.digits = s.large.Append(s.digits[:0], 10)
	}
	digits := s.digits
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	return appendPlain(dst, digits, s.scale)
}

// TakePartial appends a number that, added to another Sum, has the same effect as all that were added to this one.
// A sum past MaxDigits needs several: while more is true, the rest is left in s for another call.
func (s *Sum) TakePartial(dst []byte) (text []byte, more bool) {
	start := len(dst)
	dst = s.AppendExact(dst)
	negative, unsigned := cutSign(dst[start:])
	whole, _ := cutDigits(unsigned)
	if len(whole) <= MaxDigits {
		if s.hasExponent {
			dst = append(dst, "e0"...)
		}
		return dst, false
	}
	largest := Number{coefficient: 1, long: strings.Repeat("9", MaxDigits)}
	if negative {
		largest.coefficient = -1
	}
	dst = largest.Append(dst[:start])
	largest.coefficient = -largest.coefficient
	s.Add(largest)
	return dst, true
}

// A packed sum is the form in which one waits in a sorter or a shuffle file, so it is part of model.SpecFormat.
// It has a byte of flags, the scale, the small part, and then the magnitude of the large part, if there is one.
const (
	exponentFlag = 1 << 0
	negativeFlag = 1 << 1

	scaleAt, smallAt, largeAt = 1, 3, 11
)

// IsPacked tells a packed sum from a number's text.
func IsPacked(value []byte) bool {
	return len(value) >= largeAt && value[0] <= exponentFlag|negativeFlag
}

// AppendPacked appends the sum in the form that AddPacked takes.
func (s *Sum) AppendPacked(dst []byte) []byte {
	var flags byte
	if s.hasExponent {
		flags |= exponentFlag
	}
	if s.large.Sign() < 0 {
		flags |= negativeFlag
	}
	dst = binary.LittleEndian.AppendUint16(append(dst, flags), uint16(s.scale))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(s.small))
	if s.large.Sign() == 0 {
		return dst
	}
	start := len(dst)
	dst = append(dst, make([]byte, (s.large.BitLen()+7)/8)...)
	s.large.FillBytes(dst[start:])
	return dst
}

// Pack appends the packed sum of one number. It uses s as scratch space.
func (s *Sum) Pack(dst []byte, n Number) []byte {
	if n.long == "" && n.scale >= 0 && !n.hasExponent {
		dst = binary.LittleEndian.AppendUint16(append(dst, 0), uint16(n.scale))
		return binary.LittleEndian.AppendUint64(dst, uint64(n.coefficient))
	}
	s.Reset()
	s.Add(n)
	return s.AppendPacked(dst)
}

// AddPacked adds a packed sum.
func (s *Sum) AddPacked(packed []byte) {
	s.hasExponent = s.hasExponent || packed[0]&exponentFlag != 0
	s.addSmall(packedSmall(packed), packedScale(packed))
	if len(packed) == largeAt {
		return
	}
	s.term.SetBytes(packed[largeAt:])
	if packed[0]&negativeFlag != 0 {
		s.term.Neg(&s.term)
	}
	s.addTerm(packedScale(packed))
}

// MergePacked adds one packed sum to another, whose bytes it reuses. It uses s as scratch space.
func (s *Sum) MergePacked(total, packed []byte) []byte {
	// Mostly the small part of total can take it all, and the rest need not be read.
	if len(packed) == largeAt && AddToPacked(total, packedSmall(packed), packedScale(packed)) {
		total[0] |= packed[0]
		return total
	}
	s.Reset()
	s.AddPacked(total)
	s.AddPacked(packed)
	return s.AppendPacked(total[:0])
}

// AddToPacked adds unscaled times 10 to the power of -scale to a packed sum, if its small part can take that.
func AddToPacked(total []byte, unscaled int64, scale int) bool {
	fits := scale <= packedScale(total)
	if scale < packedScale(total) {
		unscaled, fits = shiftSmall(unscaled, packedScale(total)-scale)
	}
	if !fits || overflows(packedSmall(total), unscaled) {
		return false
	}
	binary.LittleEndian.PutUint64(total[smallAt:], uint64(packedSmall(total)+unscaled))
	return true
}

func packedScale(packed []byte) int   { return int(binary.LittleEndian.Uint16(packed[scaleAt:])) }
func packedSmall(packed []byte) int64 { return int64(binary.LittleEndian.Uint64(packed[smallAt:])) }
