// Package row holds the values that tables are made of: how they lie in memory (value.go), how they are stored between
// stages (encoding.go), how they are written as text (text.go, json.go), and how columns are found by name (match.go).
// It knows no file format.
//
// Values are borrowed like records: one that a reader has returned lasts until that reader's next call.
package row

import (
	"math"
	"strconv"
	"unsafe"
)

// The limits of a table. Every reader refuses what is beyond them.
const (
	// MaxDepth is how deeply lists, maps and structs may nest within a column.
	MaxDepth = 100
	// MaxColumns is how many columns a row or a table may have.
	MaxColumns = 20_000
)

// A Kind says what a Value is.
type Kind uint8

// The kinds. They are stored in shuffle files, so their numbers are part of model.SpecFormat.
const (
	// Missing is the zero Value: the row has no such column. It counts as null everywhere.
	Missing Kind = iota
	Null
	Bool
	Int
	Decimal
	Float
	Text
	Bytes
	Date
	Time
	Timestamp
	List
	Map
	Struct
)

var kindNames = [...]string{
	"null", "null", "a boolean", "an integer", "a decimal", "a float", "text", "bytes", "a date", "a time", "a timestamp",
	"a list", "a map", "a struct",
}

// String names the kind for a message, as in "an integer".
func (k Kind) String() string { return kindNames[k] }

// IsNumber reports whether the kind is Int, Decimal or Float.
func (k Kind) IsNumber() bool { return k >= Int && k <= Float }

// IsNested reports whether the kind is List, Map or Struct.
func (k Kind) IsNested() bool { return k >= List }

// A form says more about a value of some kinds.
type form uint8

const (
	_ form = iota // Most values have none.
	// literal is a number that is kept as its digits, since it is too long for an int64 or has not been parsed yet.
	literal
	single // a float of 32 bits
	utc    // a timestamp that is an instant
	// cell is text from a source that has no other types, and no null. The next two are cells as well.
	cell
	commaCell       // its decimal sign, if it is a number, is a comma
	quotedEmptyCell // it was written as ""
)

// A Value is one value of any kind. It is small enough to pass by value, and allocates nothing.
type Value struct {
	head
	n int64
	// data is borrowed. It is a string, and not a slice, to keep a Value within four words.
	data string
}

type head struct {
	kind Kind
	form form
	// fraction is the scale of a decimal, or the nanoseconds of a timestamp.
	fraction int32
}

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// NullValue is null.
func NullValue() Value { return Value{head: head{kind: Null}} }

// BoolValue is true or false.
func BoolValue(b bool) Value {
	if b {
		return Value{head: head{kind: Bool}, n: 1}
	}
	return Value{head: head{kind: Bool}}
}

// IntValue is an integer that fits in 64 bits. A larger one is a Literal.
func IntValue(n int64) Value { return Value{head: head{kind: Int}, n: n} }

// DecimalValue is unscaled times 10 to the power of -scale. A longer one is a Literal.
func DecimalValue(unscaled int64, scale int) Value {
	return Value{head: head{kind: Decimal, fraction: int32(scale)}, n: unscaled}
}

// FloatValue is a float of 64 bits.
func FloatValue(f float64) Value {
	return Value{head: head{kind: Float}, n: int64(math.Float64bits(f))}
}

// Float32Value is a float that is written with only as many digits as 32 bits need.
func Float32Value(f float32) Value {
	v := FloatValue(float64(f))
	v.form = single
	return v
}

// Literal is an Int, a Decimal or a Float that keeps the digits that it was written with. text must be a number as JSON
// writes them. Only a Float may have an exponent.
func Literal(kind Kind, text []byte) Value {
	return Value{head: head{kind: kind, form: literal}, data: borrow(text)}
}

// TextValue is text. It need not be UTF-8: half of a surrogate pair from JSON is kept as the three bytes of its code point.
func TextValue(text []byte) Value { return Value{head: head{kind: Text}, data: borrow(text)} }

// Cell is text from a CSV file or a command. Those cannot say null, so an empty cell is treated as one by aggregates and joins.
func Cell(text []byte, decimalComma bool) Value {
	if decimalComma {
		return Value{head: head{kind: Text, form: commaCell}, data: borrow(text)}
	}
	return Value{head: head{kind: Text, form: cell}, data: borrow(text)}
}

// QuotedEmptyCell is an empty Cell that CSV writes as "" again. Some databases tell that from null.
func QuotedEmptyCell() Value { return Value{head: head{kind: Text, form: quotedEmptyCell}} }

// BytesValue is binary data.
func BytesValue(data []byte) Value { return Value{head: head{kind: Bytes}, data: borrow(data)} }

// SecondsInADay turns the days of a Date into the seconds of a Timestamp.
const SecondsInADay = 24 * 60 * 60

// DateValue counts days from 1970-01-01.
func DateValue(days int64) Value { return Value{head: head{kind: Date}, n: days} }

// TimeValue counts nanoseconds from midnight.
func TimeValue(nanoseconds int64) Value { return Value{head: head{kind: Time}, n: nanoseconds} }

// TimestampValue counts from 1970-01-01T00:00:00, in UTC or else on a local clock. nanoseconds is from 0 to 999,999,999.
func TimestampValue(seconds int64, nanoseconds int, isUTC bool) Value {
	v := Value{head: head{kind: Timestamp, fraction: int32(nanoseconds)}, n: seconds}
	if isUTC {
		v.form = utc
	}
	return v
}

// Kind says what v is.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is Null or Missing.
func (v Value) IsNull() bool { return v.kind <= Null }

// IsCell reports whether v is a Cell.
func (v Value) IsCell() bool { return v.form >= cell }

// IsBlank reports whether v is null or an empty cell.
func (v Value) IsBlank() bool { return v.IsNull() || v.IsCell() && v.data == "" }

// IsQuotedEmptyCell reports whether v is a QuotedEmptyCell.
func (v Value) IsQuotedEmptyCell() bool { return v.form == quotedEmptyCell }

// IsLiteral reports whether v is a number whose digits are in Bytes.
func (v Value) IsLiteral() bool { return v.form == literal }

// IsFloat32 reports whether v is a Float32Value.
func (v Value) IsFloat32() bool { return v.form == single }

// Bool is the value of a Bool.
func (v Value) Bool() bool { return v.n != 0 }

// Int64 is an Int, the unscaled digits of a Decimal, the days of a Date, or the nanoseconds of a Time. A Literal has none.
func (v Value) Int64() int64 { return v.n }

// Scale is how many digits of a Decimal come after the point, unless it is a Literal.
func (v Value) Scale() int { return int(v.fraction) }

// Float64 is the float that is nearest to a Float, or to any Literal.
func (v Value) Float64() float64 {
	if v.form == literal {
		f, _ := strconv.ParseFloat(v.data, 64) // The only error is for a number out of range, which becomes infinite.
		return f
	}
	return math.Float64frombits(uint64(v.n))
}

// Timestamp returns what TimestampValue was given.
func (v Value) Timestamp() (seconds int64, nanoseconds int, isUTC bool) {
	return v.n, int(v.fraction), v.form == utc
}

// Bytes is the content of Text or Bytes, or the digits of a Literal. It must not be written to.
func (v Value) Bytes() []byte { return unsafe.Slice(unsafe.StringData(v.data), len(v.data)) }

// CopyTo appends what v borrows to dst, and returns a value that borrows that instead.
func (v Value) CopyTo(dst []byte) (Value, []byte) {
	start := len(dst)
	dst = append(dst, v.data...)
	v.data = borrow(dst[start:])
	return v, dst
}
