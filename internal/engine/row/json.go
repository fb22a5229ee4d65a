package row

import (
	"math/bits"
	"unicode/utf8"
)

// AppendJSON appends v as JSON. Floats that JSON lacks are NaN, Infinity and -Infinity, as Python and DuckDB write them.
// Text that is not UTF-8 is copied as it is, so a writer checks it first with ValidText.
func AppendJSON(dst []byte, v Value) []byte {
	switch v.kind {
	case Missing, Null:
		return append(dst, "null"...)
	case Bool, Int, Decimal, Float:
		return AppendText(dst, v)
	case List:
		dst = append(dst, '[')
		for element := range v.Elements() {
			dst = append(AppendJSON(dst, element), ',')
		}
		return closeJSON(dst, ']')
	case Map, Struct:
		dst = append(dst, '{')
		for key, value := range v.Entries() {
			dst = append(appendAsString(dst, key), ':')
			dst = append(AppendJSON(dst, value), ',')
		}
		return closeJSON(dst, '}')
	}
	return appendAsString(dst, v)
}

// AppendObject appends r as a JSON object.
func AppendObject(dst []byte, r Row) []byte {
	dst = append(dst, '{')
	for i, v := range r.Values {
		dst = append(appendString(dst, r.Columns.Names[i]), ':')
		dst = append(AppendJSON(dst, v), ',')
	}
	return closeJSON(dst, '}')
}

// closeJSON puts the closing bracket in place of the last comma, if there is one.
func closeJSON(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func appendAsString(dst []byte, v Value) []byte {
	switch {
	case v.kind == Text:
		return appendString(dst, v.data)
	case v.kind == Bytes || v.kind.IsNested():
		return appendString(dst, borrow(AppendText(nil, v)))
	}
	return append(AppendText(append(dst, '"'), v), '"')
}

// surrogateStart is the first byte of half a surrogate pair, and of some true characters too.
const surrogateStart = 0xed

// nextSpecial returns the index of the next byte that may need an escape, or len(text).
func nextSpecial(text string, i int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		// Eight bytes are tested at once. Flipping bit 1 makes a quote 0x20, and keeps control characters below that.
		// A subtraction sets the high bit of each byte that is too small, and may spoil only the bytes after such a one.
		word := le.Uint64([]byte(text[i : i+8]))
		quoteOrControl := (word ^ 0x02*ones) - 0x21*ones
		backslash := (word ^ '\\'*ones) - ones
		surrogate := (word ^ surrogateStart*ones) - ones
		if found := ((quoteOrControl|backslash)&^word | surrogate&word) & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' && text[i] != surrogateStart {
		i++
	}
	return i
}

func appendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := nextSpecial(text, 0); i < len(text); i = nextSpecial(text, i+1) {
		b := text[i]
		if b == surrogateStart && !startsWithSurrogate(text[i:]) {
			continue
		}
		dst = append(dst, text[copied:i]...)
		switch {
		case b == surrogateStart:
			dst = appendUnicodeEscape(dst, 0xd000|int(text[i+1]&0x3f)<<6|int(text[i+2]&0x3f))
			i += 2
		case b == '"':
			dst = append(dst, '\\', b)
		case escapeOf[b] != 0:
			dst = append(dst, '\\', escapeOf[b])
		default:
			dst = appendUnicodeEscape(dst, int(b))
		}
		copied = i + 1
	}
	return append(append(dst, text[copied:]...), '"')
}

func appendUnicodeEscape(dst []byte, unit int) []byte {
	const digits = "0123456789abcdef"
	return append(dst, '\\', 'u', digits[unit>>12], digits[unit>>8&15], digits[unit>>4&15], digits[unit&15])
}

func startsWithSurrogate(text string) bool {
	return len(text) >= 3 && text[0] == surrogateStart && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80
}

// ValidText reports whether text is UTF-8, but for halves of surrogate pairs, which only JSON can hold.
func ValidText(text []byte) bool {
	return utf8.Valid(text) || utf8.Valid(AppendWithoutSurrogates(nil, text))
}

// AppendWithoutSurrogates appends text with U+FFFD in place of each half of a surrogate pair.
func AppendWithoutSurrogates(dst, text []byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i := start; i < len(dst); i++ {
		if dst[i] == surrogateStart && startsWithSurrogate(borrow(dst[i:])) {
			copy(dst[i:], "\ufffd") // Both take three bytes.
		}
	}
	return dst
}
