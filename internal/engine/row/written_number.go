package row

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
)

// A notation is how the numbers of a file are written.
type notation struct {
	// point is the decimal sign, and separator comes between groups of three digits.
	point, separator byte
}

var (
	withPoint = notation{point: '.', separator: ','}
	withComma = notation{point: ',', separator: '.'}

	errMalformed = errors.New("the text is not a number")
	errAmbiguous = errors.New("the comma may be a decimal sign or a separator")
)

// writtenNumber reads text as people write numbers: with blanks around it, in groups of digits, or with a decimal comma.
func (v Value) writtenNumber() (fields.Number, error) {
	own, other := withPoint, withComma
	if v.form == commaCell {
		own, other = other, own
	}
	text := strings.TrimSpace(v.data)
	n, err := own.parse(text)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, errAmbiguous):
		return n, fmt.Errorf("%s could be %s or %s: if it is from a CSV file with decimal commas, add --decimal-comma",
			v, strings.ReplaceAll(text, ",", ""), strings.ReplaceAll(text, ",", "."))
	case !errors.Is(err, errMalformed):
		return n, err
	}
	switch _, err := other.parse(text); {
	case errors.Is(err, errMalformed):
		return n, fmt.Errorf("%s is not a number", v)
	case own == withComma:
		return n, fmt.Errorf("%s is not a number with a decimal comma, which --decimal-comma asks for", v)
	}
	return n, fmt.Errorf("%s is not a number with a decimal point: for a CSV file with decimal commas, add --decimal-comma", v)
}

// parse allocates only for a number that has more digits than an int64, and commas too.
func (no notation) parse(text string) (fields.Number, error) {
	unsigned := text
	if text != "" && (text[0] == '-' || text[0] == '+') {
		unsigned = text[1:]
	}
	var unscaled int64
	digits, separators, point, end := 0, 0, -1, 0
	for ; end < len(unsigned); end++ {
		b := unsigned[end]
		if b-'0' <= 9 {
			unscaled = unscaled*10 + int64(b-'0')
			digits++
		} else if b == no.point && point < 0 {
			point = end
		} else if b == no.separator && point < 0 {
			separators++
		} else {
			break
		}
	}
	whole, scale, exponent := unsigned[:end], 0, unsigned[end:]
	if point >= 0 {
		whole, scale = unsigned[:point], end-point-1
	}
	switch {
	case digits == 0, separators > 0 && (exponent != "" || !no.isGrouped(whole)):
		return fields.Number{}, errMalformed
	case separators == 1 && point < 0 && no == withPoint:
		return fields.Number{}, errAmbiguous
	}
	if text[0] == '-' {
		unscaled = -unscaled
	}
	const int64Digits = 18
	if exponent == "" && digits <= int64Digits {
		return fields.NumberOf(unscaled, scale), nil
	}
	power, ok := parseExponent(exponent)
	switch {
	case !ok:
		return fields.Number{}, errMalformed
	case digits <= int64Digits && max(power, -power) <= fields.MaxDigits-int64Digits:
		return fields.NumberOf(unscaled, scale).WithExponent(power), nil
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, string(rune(no.separator)), ""), ",", ".")
	return fields.ParseNumber(Value{data: text}.Bytes())
}

// isGrouped reports whether digits and separators make groups of three, after a first that does not start with 0.
func (no notation) isGrouped(whole string) bool {
	const group = len(",000")
	for i := range len(whole) {
		if (whole[i] == no.separator) != ((len(whole)-i)%group == 0) {
			return false
		}
	}
	return whole[0] >= '1'
}

// parseExponent reads text such as "e-7". Empty text is 0, and one that is out of range becomes the nearest that is not.
func parseExponent(text string) (int, bool) {
	if text == "" || text[0] != 'e' && text[0] != 'E' {
		return 0, text == ""
	}
	power, err := strconv.ParseInt(text[1:], 10, 16)
	return int(power), err == nil || errors.Is(err, strconv.ErrRange) && strings.Trim(text[2:], "0123456789") == ""
}
