package rows

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

func named(name string, value row.Value) Value { return Value{name: name, value: value} }

// Null returns a null.
func Null(name string) Value { return named(name, row.NullValue()) }

// Bool returns a boolean.
func Bool(name string, b bool) Value { return named(name, row.BoolValue(b)) }

// Int returns an integer.
func Int(name string, n int64) Value { return named(name, row.IntValue(n)) }

// Decimal returns an exact number, and is the inverse of [Value.Decimal]: 1250 with a scale of 2 is 12.50.
// It panics unless the scale is from 0 to 18.
func Decimal(name string, units int64, scale int) Value {
	if err := checkScale(scale); err != nil {
		panic(Null(name).fault(err))
	}
	return named(name, row.DecimalValue(units, scale))
}

// Float returns a float.
func Float(name string, f float64) Value { return named(name, row.FloatValue(f)) }

// Text returns text, which must be UTF-8 to be written as JSON or Parquet. It borrows a slice.
func Text[T ~string | ~[]byte](name string, text T) Value {
	// A slice starts like a string, and a Value never writes to what it borrows.
	s := *(*string)(unsafe.Pointer(&text))
	return named(name, row.TextValue(unsafe.Slice(unsafe.StringData(s), len(s))))
}

// Bytes returns binary data, which it borrows.
func Bytes(name string, data []byte) Value { return named(name, row.BytesValue(data)) }

// Date returns the day that t shows in its own location.
func Date(name string, t time.Time) Value {
	year, month, day := t.Date()
	return named(name, row.DateValue(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/row.SecondsInADay))
}

// Timestamp returns an instant, which is written in UTC.
func Timestamp(name string, t time.Time) Value {
	return named(name, row.TimestampValue(t.Unix(), t.Nanosecond(), true))
}

// List returns a list of copies of the elements, whose names it ignores.
func List(name string, elements ...Value) Value {
	encoded, start := row.Begin(nil, row.List)
	for _, element := range elements {
		encoded = row.Append(encoded, element.value)
	}
	return named(name, row.End(encoded, start))
}

// Struct returns a struct of copies of the fields. It panics if two have one name.
func Struct(name string, fields ...Value) Value {
	encoded, start := row.Begin(nil, row.Struct)
	seen := map[string]bool{}
	for _, field := range fields {
		if seen[field.name] {
			panic(Null(name).fault(fmt.Errorf("two fields are named %q", field.name)))
		}
		seen[field.name] = true
		encoded = row.Append(row.AppendName(encoded, field.name), field.value)
	}
	return named(name, row.End(encoded, start))
}
