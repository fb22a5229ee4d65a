package rows

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr"
)

// A Value is what one column of a row holds, with that column's name. The zero Value is null.
//
// Bool, Int, Decimal, Float and Time convert as --types does, so the same code reads a CSV cell and a Parquet number.
// Null, or a value that would be changed, is an error that names the column. Return it, and the job fails at once with
// the row's file and line, or in a Reduce with its key.
type Value struct {
	_     [0]func() // == would compare how values are stored, and not what they mean.
	name  string
	value row.Value
}

// A Kind says what a [Value] holds. More may be added.
type Kind int

// The kinds. Every CSV cell that is not empty is text, unless --types converts it.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindDecimal
	KindFloat
	KindText
	KindBytes
	KindDate
	KindTimeOfDay
	KindTimestamp
	KindList
	KindMap
	KindStruct
)

var kinds = [...]Kind{
	row.Bool: KindBool, row.Int: KindInt, row.Decimal: KindDecimal, row.Float: KindFloat,
	row.Text: KindText, row.Bytes: KindBytes,
	row.Date: KindDate, row.Time: KindTimeOfDay, row.Timestamp: KindTimestamp,
	row.List: KindList, row.Map: KindMap, row.Struct: KindStruct,
}

var kindNames = [...]string{
	"null", "bool", "int", "decimal", "float", "text", "bytes", "date", "time of day", "timestamp", "list", "map", "struct",
}

// String names the kind, as in "decimal".
func (k Kind) String() string {
	if k < 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return kindNames[k]
}

// Kind says what v holds.
func (v Value) Kind() Kind {
	if v.IsNull() {
		return KindNull
	}
	return kinds[v.value.Kind()]
}

// IsNull reports whether v is null, missing from its row, or an empty CSV cell.
func (v Value) IsNull() bool { return v.value.IsBlank() }

// Name is the name of v's column. A part of a nested value has that of the whole.
func (v Value) Name() string { return v.name }

// As returns v under another name.
func (v Value) As(name string) Value { return named(name, v.value) }

// Clone returns a copy of v that borrows nothing.
func (v Value) Clone() Value {
	copied, _ := v.value.CopyTo(nil)
	return named(v.name, copied)
}

// Bytes returns the content of text or bytes, which is borrowed and must not be changed. For any other kind it is Append(nil).
func (v Value) Bytes() []byte {
	if kind := v.value.Kind(); kind == row.Text || kind == row.Bytes {
		return v.value.Bytes()
	}
	return v.Append(nil)
}

// Append appends text or bytes as they are, and any other value as CSV has it: nothing for null, all the digits of a
// number, ISO 8601 for a time, and JSON for a nested value.
func (v Value) Append(dst []byte) []byte {
	if v.value.Kind() == row.Bytes {
		return append(dst, v.value.Bytes()...)
	}
	return row.AppendText(dst, v.value)
}

// String returns a copy of Bytes.
func (v Value) String() string { return string(v.Bytes()) }

// maxScale is how many decimals an int64 always has room for.
const maxScale = 18

var (
	boolType      = &model.Type{Kind: model.Type_KIND_BOOL}
	intType       = &model.Type{Kind: model.Type_KIND_INT, Bits: 64}
	floatType     = &model.Type{Kind: model.Type_KIND_FLOAT, Bits: 64}
	timestampType = &model.Type{Kind: model.Type_KIND_TIMESTAMP}
	decimalTypes  = func() (byScale [maxScale + 1]*model.Type) {
		for scale := range byScale {
			byScale[scale] = &model.Type{Kind: model.Type_KIND_DECIMAL, Precision: maxScale + 1, Scale: int32(scale)}
		}
		return byScale
	}()
)

// Bool converts a boolean, 1 or 0, or the text true, false, yes or no in any case.
func (v Value) Bool() (bool, error) {
	b, err := v.convert(boolType)
	return b.Bool(), err
}

// Int converts a number that has no fraction.
func (v Value) Int() (int64, error) {
	n, err := v.convert(intType)
	return n.Int64(), err
}

// Decimal converts a number exactly to units of 10 to the power of -scale: with a scale of 2, 12.5 is 1250, and 0.125
// is an error. The scale is from 0 to 18. For a number too long for an int64, give String to package math/big.
func (v Value) Decimal(scale int) (int64, error) {
	if err := checkScale(scale); err != nil {
		return 0, v.fault(err)
	}
	n, err := v.convert(decimalTypes[scale])
	if n.IsLiteral() {
		return 0, v.fault(fmt.Errorf("%s with %d decimals does not fit in an int64", v.value, scale))
	}
	return n.Int64(), err
}

func checkScale(scale int) error {
	if scale < 0 || scale > maxScale {
		return fmt.Errorf("the scale is %d, and must be from 0 to %d", scale, maxScale)
	}
	return nil
}

// Float converts a number to the nearest float. An integer that would lose digits is an error.
func (v Value) Float() (float64, error) {
	f, err := v.convert(floatType)
	return f.Float64(), err
}

// Time converts a timestamp, a date, or text in ISO 8601. The result is in UTC, as is a value with no zone taken to be.
func (v Value) Time() (time.Time, error) {
	stamp, err := v.convert(timestampType)
	if err != nil {
		return time.Time{}, err
	}
	seconds, nanoseconds, _ := stamp.Timestamp()
	return time.Unix(seconds, int64(nanoseconds)).UTC(), nil
}

// convert returns the zero row.Value with any error.
func (v Value) convert(to *model.Type) (row.Value, error) {
	if v.IsNull() {
		return row.Value{}, mr.Permanent(fmt.Errorf("the column %q is null, empty or missing", v.name))
	}
	converted, err := types.ConvertScalar(v.value, to)
	if err != nil {
		return row.Value{}, v.fault(err)
	}
	return converted, nil
}

func (v Value) fault(err error) error {
	return mr.Permanent(fmt.Errorf("the column %q: %w", v.name, err))
}

// Get returns a field of a struct or a map, as [Row.Get] does a column. It is null if v has no such field.
func (v Value) Get(field string) Value { return named(v.name, v.value.Field(field)) }

// Elements yields the values of a list. Null has none. For any other kind it panics, which fails the job.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for element := range v.nested(row.List).Elements() {
			if !yield(named(v.name, element)) {
				return
			}
		}
	}
}

// Entries yields the keys and values of a map, or the names and fields of a struct. Null has none. For any other kind
// it panics, which fails the job.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for key, value := range v.nested(row.Struct, row.Map).Entries() {
			if !yield(named(v.name, key), named(v.name, value)) {
				return
			}
		}
	}
}

func (v Value) nested(allowed ...row.Kind) row.Value {
	if !v.IsNull() && !slices.Contains(allowed, v.value.Kind()) {
		panic(v.fault(fmt.Errorf("%s is %s, and not %s", v.value, v.value.Kind(), allowed[0])))
	}
	return v.value
}
