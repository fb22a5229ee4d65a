package row

import (
	"bytes"
	"errors"
	"fmt"
	"math"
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
