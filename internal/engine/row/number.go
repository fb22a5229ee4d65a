package row

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
)

// ErrNotFinite is the error of Number for NaN and the infinities.
var ErrNotFinite = errors.New("the number is not finite")

// Number returns the exact value of a number, or of text that is one. A float is the shortest decimal that stands for it,
// and counts as written with an exponent. The result may borrow v.
func (v Value) Number() (fields.Number, error) {
	switch {
	case v.kind == Text:
		if v.form != commaCell {
			if n, err := fields.ParseNumber(v.Bytes()); err == nil {
				return n, nil
			}
		}
		return v.writtenNumber()
	case v.form == literal:
		return fields.ParseNumber(v.Bytes())
	case v.kind == Int || v.kind == Decimal:
		return fields.NumberOf(v.n, v.Scale()), nil
	case v.kind != Float:
		return fields.Number{}, fmt.Errorf("%s is %s, and not a number", v, v.kind)
	}
	f := v.Float64()
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return fields.Number{}, ErrNotFinite
	}
	return fields.NumberOfFloat(f, v.floatBits()), nil
}

// These match a number whose digits are in groups of three. With a point for the decimal sign, a single comma and no
// point, as in 1,234, could as well be a decimal comma.
var (
	groupedWithCommas = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((,\d{3}){2,}|(,\d{3})+\.\d*)$`)
	groupedWithPoints = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`)
	hasDecimalComma   = regexp.MustCompile(`^[-+]?\d*,\d+$`)
)

// writtenNumber reads text as people write numbers: with blanks around it, in groups of digits, or with a decimal comma.
func (v Value) writtenNumber() (fields.Number, error) {
	text := bytes.TrimSpace(v.Bytes())
	var buf [48]byte
	switch {
	case v.form != commaCell && groupedWithCommas.Match(text):
		text = appendWithout(buf[:0], text, ',')
	case v.form != commaCell && (hasDecimalComma.Match(text) || groupedWithPoints.Match(text) && bytes.Count(text, []byte{'.'})+bytes.Count(text, []byte{','}) > 1):
		return fields.Number{}, fmt.Errorf("%s is not a number with a decimal point: for a CSV file with decimal commas, add --decimal-comma", v)
	case v.form != commaCell:
	case bytes.IndexByte(text, '.') >= 0 && !groupedWithPoints.Match(text):
		return fields.Number{}, fmt.Errorf("%s is not a number with a decimal comma, which --decimal-comma asks for", v)
	default:
		text = appendWithout(buf[:0], text, '.')
		if comma := bytes.IndexByte(text, ','); comma >= 0 {
			text[comma] = '.'
		}
	}
	n, err := fields.ParseNumber(text)
	if err != nil && len(text) < fields.MaxDigits {
		return n, fmt.Errorf("%s is not a number", v)
	}
	return n, err
}

func appendWithout(dst, text []byte, separator byte) []byte {
	for _, b := range text {
		if b != separator {
			dst = append(dst, b)
		}
	}
	return dst
}

// floatDigits is how many significant digits it takes to write any float.
const floatDigits = 17

// JSONNumber returns the value of a number as JSON writes them, and borrows text. It is an Int if it is written as one.
// Otherwise it is a Float, unless it has no exponent and more digits than a float could stand for.
func JSONNumber(text []byte) Value {
	significant, isInt := 0, true
	for _, b := range text {
		switch {
		case b == 'e' || b == 'E':
			return Literal(Float, text)
		case b == '.':
			isInt = false
		case b > '0' || b == '0' && significant > 0:
			significant++
		}
	}
	switch {
	case isInt:
		n, err := strconv.ParseInt(borrow(text), 10, 64)
		if err != nil || n == 0 && text[0] == '-' {
			return Literal(Int, text)
		}
		return IntValue(n)
	case significant-(len(text)-len(bytes.TrimRight(text, "0"))) > floatDigits:
		return Literal(Decimal, text)
	}
	return Literal(Float, text)
}
