package pickle

import (
	"bytes"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A pickle holds a str as UTF-8 in which half of a surrogate pair is the three bytes of its code point, and so does a
// row's text. Python reads a byte that is not UTF-8 as one of the halves from U+DC80 to U+DCFF ("surrogateescape").

const surrogateStart = 0xed

func startsWithSurrogate(text []byte) bool {
	return len(text) >= 3 && text[0] == surrogateStart && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80
}

// appendEscaped appends text with an escape for each byte that is not UTF-8. In a cell every byte is the file's own, so
// even what looks like half of a pair is escaped.
func appendEscaped(dst, text []byte, isCell bool) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r != utf8.RuneError || size > 1:
			dst = append(dst, text[:size]...)
		case !isCell && startsWithSurrogate(text):
			size = 3
			dst = append(dst, text[:size]...)
		default:
			dst = append(dst, surrogateStart, 0xb0|text[0]>>6, 0x80|text[0]&0x3f)
		}
		text = text[size:]
	}
	return dst
}

// Line returns the value that gives Python a line as a str.
func Line(line []byte) row.Value {
	if utf8.Valid(line) {
		return row.TextValue(line)
	}
	return row.Cell(line, false)
}

// asLine returns the bytes that a str's escapes stand for, unless those would not read back as the same str.
func asLine(str row.Value) row.Value {
	text := str.Bytes()
	if bytes.IndexByte(text, surrogateStart) < 0 || utf8.Valid(text) {
		return str
	}
	var line []byte
	for i := 0; i < len(text); i++ {
		if startsWithSurrogate(text[i:]) && text[i+1]&0xfe == 0xb2 {
			line = append(line, text[i+1]<<6|text[i+2]&0x3f)
			i += 2
		} else {
			line = append(line, text[i])
		}
	}
	if !bytes.Equal(appendEscaped(nil, line, true), text) {
		return str
	}
	return row.Cell(line, false)
}
