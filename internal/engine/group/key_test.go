package group

import (
	"bytes"
	"math"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func text(s string) row.Value { return row.TextValue([]byte(s)) }
func cell(s string) row.Value { return row.Cell([]byte(s), false) }
func json(s string) row.Value { return row.JSONNumber([]byte(s)) }

func list(values ...row.Value) row.Value {
	encoded, start := row.Begin(nil, row.List)
	for _, v := range values {
		encoded = row.Append(encoded, v)
	}
	return row.End(encoded, start)
}

func object(namesAndValues ...any) row.Value {
	encoded, start := row.Begin(nil, row.Struct)
	for i := 0; i < len(namesAndValues); i += 2 {
		encoded = row.Append(row.AppendName(encoded, namesAndValues[i].(string)), namesAndValues[i+1].(row.Value))
	}
	return row.End(encoded, start)
}

// checkOrder takes sets of equal values, in ascending order, of which the last is the nulls.
func checkOrder(t *testing.T, column *model.SortColumn, ascending [][]row.Value) {
	t.Helper()
	for _, reverse := range []bool{false, true} {
		column.Reverse = reverse
		for i, equal := range ascending {
			for j, others := range ascending {
				want := min(max(i-j, -1), 1)
				if reverse && max(i, j) < len(ascending)-1 {
					want = -want
				}
				for _, a := range equal {
					for _, b := range others {
						keyA, keyB := testkit.Must(appendColumnKey(nil, column, a)), testkit.Must(appendColumnKey(nil, column, b))
						if got := bytes.Compare(keyA, keyB); got != want || want != 0 && bytes.HasPrefix(keyA, keyB) {
							t.Errorf("reverse %v: %s against %s is %d, want %d: %x, %x", reverse, a, b, got, want, keyA, keyB)
						}
					}
				}
			}
		}
	}
}

func TestValuesCompareByTheirTypes(t *testing.T) {
	one, null := row.IntValue(1), row.NullValue()
	checkOrder(t, &model.SortColumn{}, [][]row.Value{
		{row.BoolValue(false)}, {row.BoolValue(true)},
		{row.FloatValue(math.Inf(-1))},
		{row.IntValue(math.MinInt64), json("-9223372036854775808.0")},
		{row.IntValue(0), row.FloatValue(math.Copysign(0, -1)), json("-0")},
		{row.FloatValue(0.1), row.Float32Value(0.1), row.DecimalValue(100, 3), json("1e-1")},
		{one, row.DecimalValue(10, 1), json("1.0")},
		{row.IntValue(9007199254740992), row.FloatValue(1 << 53)}, {row.IntValue(9007199254740993)},
		{json("123456789012345678901234567890")},
		{row.FloatValue(math.Inf(1))}, {row.FloatValue(math.NaN())},
		{text(""), cell("")}, {text("\x00")}, {text("007")}, {text("10"), cell("10")}, {text("9")}, {text("null")}, {text("\xff")},
		{row.BytesValue(nil)},
		{row.DateValue(-1)}, {row.DateValue(1)},
		{row.TimeValue(5)},
		{row.TimestampValue(-1, 5, true)}, {row.TimestampValue(0, 0, true)}, {row.TimestampValue(0, 1, true)},
		{list()}, {list(one)}, {list(one, one)}, {list(one, null)}, {list(text("a"))},
		{object(), object("a", null)}, {object("a", one, "b", one), object("b", one, "a", json("1.0"))},
		{null, {}},
	})
}

func TestTextEqualsOnlyThePlainSpellingOfAnInteger(t *testing.T) {
	checkOrder(t, &model.SortColumn{TextEqualsInteger: true}, [][]row.Value{
		{cell("-7"), row.IntValue(-7)}, {cell("0"), row.IntValue(0)}, {text("7"), cell("7"), row.IntValue(7)},
		{text("99999999999999999999"), json("99999999999999999999")},
		{cell("")}, {cell(" 7")}, {cell("+7")}, {cell("-")}, {cell("-0")}, {cell("007")}, {cell("7.0")},
		{row.NullValue()},
	})
}

func TestANumericKeyReadsTextAsANumber(t *testing.T) {
	numeric := &model.SortColumn{Name: "amount", Numeric: true}
	checkOrder(t, numeric, [][]row.Value{
		{cell("1.5"), row.Cell([]byte("1,50"), true), row.FloatValue(1.5)}, {cell("9")}, {cell("010"), text("1e1")},
		{cell(""), row.NullValue()},
	})
	_, err := newKeyEncoder([]*model.SortColumn{numeric}, nil).append(nil, []row.Value{cell("1,5")})
	testkit.ErrorHas(t, err, `"amount"`, `"1,5"`, "--decimal-comma")
}

func TestKeysAreEqualAsInPython(t *testing.T) {
	decimal := func(s string) row.Value { return row.Literal(row.Decimal, []byte(s)) }
	checkOrder(t, &model.SortColumn{PythonEquality: true}, [][]row.Value{
		{row.FloatValue(-math.MaxFloat64)},
		{row.FloatValue(-2.5), row.DecimalValue(-250, 2)},
		{row.BoolValue(false), row.IntValue(0), json("-0.0")},
		{row.FloatValue(math.SmallestNonzeroFloat64)},
		{row.DecimalValue(1, 1)},
		{row.FloatValue(0.1), json("0.10"), decimal("0.1000000000000000055511151231257827021181583404541015625")},
		{row.Float32Value(0.1), row.FloatValue(float64(float32(0.1)))},
		{row.BoolValue(true), row.IntValue(1), row.FloatValue(1), row.DecimalValue(100, 2)},
		{row.FloatValue(1 << 60), row.IntValue(1 << 60)},
		{row.IntValue(1152921504606847000)},
		{row.FloatValue(1 << 70), json("1180591620717411303424")},
		{row.FloatValue(math.Inf(1))},
		{cell("1")},
		{row.TimestampValue(5, 0, false)},
		{row.TimestampValue(5, 0, true)},
		{list(row.BoolValue(true)), list(row.FloatValue(1))},
		{object()},
		{object("a", row.NullValue())},
		{row.NullValue()},
	})
}
