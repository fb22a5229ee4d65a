package parquet

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// addByteArray gives a leaf the PLAIN encoding of text or bytes.
func (s *shredder) addByteArray(data []byte, repetition uint8) error {
	*s.batchBytes += lengthBytes + len(data) + levelBytes
	if *s.batchBytes > maxWrittenRowBytes {
		return s.tooLarge()
	}
	c := s.chunk
	c.addLevels(s.definition, repetition)
	c.plain = binary.LittleEndian.AppendUint32(c.plain, uint32(len(data)))
	if isASCII(data) || s.kind == model.Type_KIND_BYTES || utf8.Valid(data) {
		c.plain = append(c.plain, data...)
		return nil
	}
	c.plain = row.AppendWithoutSurrogates(c.plain, data)
	if !utf8.Valid(c.plain[len(c.plain)-len(data):]) {
		return format.Errorf("the column %q has the text %s, which is not UTF-8 as Parquet needs: give the input's --encoding",
			s.label, row.TextValue(data))
	}
	return nil
}

// isASCII is several times faster than utf8.Valid on short text, since it reads the last bytes as one overlapping word.
func isASCII(text []byte) bool {
	le := binary.LittleEndian
	var all uint64
	switch n := len(text); {
	case n >= 8:
		all = le.Uint64(text[n-8:])
		for ; len(text) > 8; text = text[8:] {
			all |= le.Uint64(text)
		}
	case n >= 4:
		all = uint64(le.Uint32(text) | le.Uint32(text[n-4:]))
	case n > 0:
		all = uint64(text[0] | text[n/2] | text[n-1])
	}
	return all&0x8080808080808080 == 0
}

// addScalar gives a leaf the PLAIN encoding of a value that is not null.
func (s *shredder) addScalar(v row.Value, repetition uint8) error {
	c := s.chunk
	start := len(c.plain)
	switch {
	case (v.Kind() == row.Text || v.Kind() == row.Bytes) && s.kind == model.Type_KIND_BYTES:
		return s.addByteArray(v.Bytes(), repetition)
	case s.kind == model.Type_KIND_DECIMAL && c.width > 8:
		n, exact := scaleNumber(v, int(s.typ.Scale), int(decimalPrecision(s.typ)))
		if !exact {
			return s.cannotHold(v)
		}
		c.plain = n.appendBigEndian(c.plain, c.width)
	default:
		word, exact := storedWord(v, s.typ)
		if !exact {
			return s.cannotHold(v)
		}
		c.plain = binary.LittleEndian.AppendUint64(c.plain, word)[:start+c.width]
	}
	c.addLevels(s.definition, repetition)
	*s.batchBytes += len(c.plain) - start + levelBytes
	return nil
}

// storedWord returns the bits that stand for v in a type of at most 8 bytes, and whether the type holds v exactly.
func storedWord(v row.Value, t *model.Type) (word uint64, exact bool) {
	n := v.Int64()
	switch t.GetKind() {
	case model.Type_KIND_BOOL:
		return uint64(n), v.Kind() == row.Bool
	case model.Type_KIND_INT:
		return storedInt(v, t)
	case model.Type_KIND_DECIMAL:
		return storedDecimal(v, t)
	case model.Type_KIND_FLOAT:
		if t.Bits == 32 {
			f, exact := types.ExactFloat(v, 32)
			return uint64(math.Float32bits(float32(f))), exact
		}
		f, exact := types.ExactFloat(v, 64)
		return math.Float64bits(f), exact
	case model.Type_KIND_DATE:
		return uint64(n), v.Kind() == row.Date && n == int64(int32(n))
	case model.Type_KIND_TIME:
		_, unit := writtenTimeUnit(t)
		return uint64(n / unit), v.Kind() == row.Time && n%unit == 0
	case model.Type_KIND_TIMESTAMP:
		return storedTimestamp(v, t)
	}
	return 0, false
}

func storedTimestamp(v row.Value, t *model.Type) (word uint64, exact bool) {
	seconds, nanoseconds, isUTC := v.Timestamp()
	if v.Kind() == row.Date {
		seconds = v.Int64() * row.SecondsInADay
	} else if v.Kind() != row.Timestamp || isUTC != t.Utc {
		return 0, false
	}
	_, unit := writtenTimeUnit(t)
	perSecond, fraction := 1e9/unit, int64(nanoseconds)/unit
	n := seconds*perSecond + fraction
	// A count that has overflowed does not divide into the same seconds again.
	secondsAgain, _ := floorDivide(n, perSecond)
	return uint64(n), secondsAgain == seconds && fraction*unit == int64(nanoseconds)
}
