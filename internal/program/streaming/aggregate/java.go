package aggregate

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
)

// doubleSyntax is what Java takes for a double, which is both more and less than Go does.
var doubleSyntax = regexp.MustCompile(
	`^[-+]?(NaN|Infinity|((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|0[xX][[:xdigit:].]+[pP][-+]?\d+)[dDfF]?)$`)

func parseDouble(text []byte) (float64, error) {
	text = bytes.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	// With only these bytes, the two languages agree.
	if len(bytes.TrimLeft(text, "0123456789.+-eE")) == 0 || doubleSyntax.Match(text) {
		if bytes.HasSuffix(text, []byte("NaN")) {
			return math.NaN(), nil
		}
		x, err := strconv.ParseFloat(string(bytes.TrimRight(text, "dDfF")), 64)
		if err == nil || errors.Is(err, strconv.ErrRange) {
			return x, nil
		}
	}
	return 0, errors.New("aggregate needs a number")
}

// appendDouble is Java's Double.toString.
func appendDouble(dst []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.AppendFloat(dst, x, 'f', -1, 64), len(dst))
	}
	var buf [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buf[:0], x, 'e', -1, 64), []byte("e"))
	power, _ := strconv.ParseInt(string(exponent), 10, 64) // which drops the plus and the zero that Go writes
	return strconv.AppendInt(append(withPoint(append(dst, digits...), len(dst)), 'E'), power, 10)
}

func withPoint(text []byte, from int) []byte {
	if bytes.IndexByte(text[from:], '.') < 0 {
		return append(text, ".0"...)
	}
	return text
}

// compareUTF16 orders UTF-8 as Java orders strings, where U+E000 to U+FFFF come after the characters beyond them.
func compareUTF16(a, b []byte) int {
	rank := func(b byte) int {
		if b == 0xee || b == 0xef {
			return int(b) + 0x100
		}
		return int(b)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(rank(a[i]), rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}
