package row

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
)

// AppendText appends v as a CSV cell or a command would have it, before any quoting. Null is empty, times are ISO 8601,
// bytes that are not printable ASCII are \xHH, and a nested value is JSON.
func AppendText(dst []byte, v Value) []byte {
	if v.kind == Text || v.form == literal {
		return append(dst, v.data...)
	}
	switch v.kind {
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Int:
		return strconv.AppendInt(dst, v.n, 10)
	case Decimal:
		return fields.NumberOf(v.n, v.Scale()).Append(dst)
	case Float:
		return appendFloat(dst, v)
	case Bytes:
		return appendBytes(dst, v.data)
	case Date:
		return time.Unix(v.n*SecondsInADay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case Time:
		if v.n == SecondsInADay*1e9 { // Some databases store the end of a day, which is not its start.
			return append(dst, "24:00:00"...)
		}
		return time.Unix(0, v.n).UTC().AppendFormat(dst, "15:04:05.999999999")
	case Timestamp:
		dst = time.Unix(v.n, int64(v.fraction)).UTC().AppendFormat(dst, "2006-01-02T15:04:05.999999999")
		if v.form == utc {
			return append(dst, 'Z')
		}
		return dst
	case List, Map, Struct:
		return AppendJSON(dst, v)
	}
	return dst
}

// appendFloat writes the fewest digits that read back as the same float, and never lets it pass for an integer.
func appendFloat(dst []byte, v Value) []byte {
	f := v.Float64()
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && size < 1e-6 || size >= 1e16:
		return strconv.AppendFloat(dst, f, 'e', -1, v.floatBits())
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, v.floatBits()), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, v.floatBits())
}

func (v Value) floatBits() int {
	if v.form == single {
		return 32
	}
	return 64
}

func appendBytes(dst []byte, data string) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range []byte(data) {
		if b < ' ' || b > '~' || b == '\\' {
			dst = append(dst, '\\', 'x', digits[b>>4], digits[b&15])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

// String shows v in a message: as JSON, and cut if it is long.
func (v Value) String() string { return shorten(AppendJSON(nil, v)) }

// String shows r in a message: as a JSON object, and cut if it is long.
func (r Row) String() string { return shorten(AppendObject(nil, r)) }

func shorten(text []byte) string {
	const most = 200
	if len(text) > most {
		return fmt.Sprintf("%s… (%d bytes)", bytes.ToValidUTF8(text[:most], []byte("?")), len(text))
	}
	return string(bytes.ToValidUTF8(text, []byte("?")))
}
