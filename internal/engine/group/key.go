package group

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A value's key is a tag, which orders the kinds among themselves, and then bytes that order the values of that kind.
// No key is a prefix of another, so the keys of several columns can be joined, and inverting one reverses its order.
// Keys decide partitions: to change them is to change model.SpecFormat.
const (
	// endTag ends a nested value. It sorts first, so a list comes before a longer one that it starts.
	endTag byte = iota + 1
	boolTag
	negativeInfinityTag
	numberTag
	infinityTag
	nanTag
	textTag
	bytesTag
	dateTag
	timeTag
	timestampTag
	listTag
	// entriesTag is for maps and structs alike.
	entriesTag
	// nullTag is never inverted, so nulls come last in either direction.
	nullTag = 0xff
)

// groupLengthSize is the size of the number that ends a key which has more than its group.
const groupLengthSize = 4

// A keyEncoder makes the sort keys of rows.
type keyEncoder struct {
	// columns are those of the key, which are the first keyColumns, and then those that order the rows of one key.
	columns    []*model.SortColumn
	keyColumns int
}

func newKeyEncoder(key, thenBy []*model.SortColumn) *keyEncoder {
	return &keyEncoder{columns: slices.Concat(key, thenBy), keyColumns: len(key)}
}

func namesOf(columns []*model.SortColumn) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// append appends the key of a row whose first values are those of e.columns. The result is never nil.
func (e *keyEncoder) append(dst []byte, values []row.Value) (_ []byte, err error) {
	if dst == nil {
		dst = []byte{}
	}
	start, groupLength := len(dst), 0
	for i, column := range e.columns {
		if dst, err = appendColumnKey(dst, column, values[i]); err != nil {
			return nil, fmt.Errorf("the column %q: %w", column.Name, err)
		}
		if i < e.keyColumns {
			groupLength = len(dst) - start
		}
	}
	if len(e.columns) > e.keyColumns {
		// Keys that agree so far agree in this too, so it has no effect on their order.
		dst = binary.BigEndian.AppendUint32(dst, uint32(groupLength))
	}
	return dst, nil
}

func (e *keyEncoder) group(k []byte) []byte {
	if len(e.columns) == e.keyColumns {
		return k
	}
	return k[:binary.BigEndian.Uint32(k[len(k)-groupLengthSize:])]
}

// keepsText reports whether the key of any text in a column is just textTag and fields.AppendText.
func keepsText(column *model.SortColumn) bool {
	return !column.Numeric && !column.TextEqualsInteger && !column.Reverse
}

func appendColumnKey(dst []byte, column *model.SortColumn, v row.Value) (_ []byte, err error) {
	start := len(dst)
	switch {
	case v.IsNull() || column.Numeric && v.IsBlank():
		return append(dst, nullTag), nil
	case column.Numeric, column.TextEqualsInteger && v.Kind() == row.Text && isPlainInteger(v.Bytes()):
		dst, err = appendNumberKey(dst, v)
	case v.Kind() == row.Text:
		dst = fields.AppendText(append(dst, textTag), v.Bytes())
	default:
		dst, err = equality{column.PythonEquality}.appendKey(dst, v)
	}
	if column.Reverse && err == nil {
		fields.Invert(dst[start:])
	}
	return dst, err
}

// isPlainInteger reports whether text is how an integer is written: 7 or -7, but not 007, +7 or -0.
func isPlainInteger(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte{'-'})
	if len(digits) == 0 || len(digits) > fields.MaxDigits || digits[0] == '0' && len(text) > 1 {
		return false
	}
	return !slices.ContainsFunc(digits, func(b byte) bool { return b-'0' > 9 })
}

// An equality says which values of different kinds have one key.
type equality struct{ asInPython bool }

func (e equality) appendKey(dst []byte, v row.Value) (_ []byte, err error) {
	switch v.Kind() {
	case row.Missing, row.Null:
		return append(dst, nullTag), nil
	case row.Bool:
		if e.asInPython {
			return appendNumberKey(dst, row.IntValue(v.Int64()))
		}
		return append(dst, boolTag, byte(v.Int64())), nil
	case row.Int, row.Decimal:
		return appendNumberKey(dst, v)
	case row.Float:
		if f := v.Float64(); e.asInPython && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return fields.AppendExactKey(append(dst, numberTag), f), nil
		}
		return appendNumberKey(dst, v)
	case row.Text:
		return fields.AppendText(append(dst, textTag), v.Bytes()), nil
	case row.Bytes:
		return fields.AppendText(append(dst, bytesTag), v.Bytes()), nil
	case row.Date:
		return appendSigned(append(dst, dateTag), v.Int64()), nil
	case row.Time:
		return appendSigned(append(dst, timeTag), v.Int64()), nil
	case row.Timestamp:
		seconds, nanoseconds, isUTC := v.Timestamp()
		dst = binary.BigEndian.AppendUint32(appendSigned(append(dst, timestampTag), seconds), uint32(nanoseconds))
		if e.asInPython {
			return equality{}.appendKey(dst, row.BoolValue(isUTC))
		}
		return dst, nil
	case row.List:
		dst = append(dst, listTag)
		for element := range v.Elements() {
			if dst, err = e.appendKey(dst, element); err != nil {
				return nil, err
			}
		}
		return append(dst, endTag), nil
	default:
		return e.appendEntriesKey(dst, v)
	}
}

func appendSigned(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// appendNumberKey gives equal numbers one key, whatever their types.
func appendNumberKey(dst []byte, v row.Value) ([]byte, error) {
	n, err := v.Number()
	switch {
	case err == nil:
		return n.AppendKey(append(dst, numberTag)), nil
	case !errors.Is(err, row.ErrNotFinite):
		return nil, err
	case math.IsNaN(v.Float64()):
		return append(dst, nanTag), nil
	case v.Float64() < 0:
		return append(dst, negativeInfinityTag), nil
	}
	return append(dst, infinityTag), nil
}

// appendEntriesKey sorts the entries, since JSON objects are equal whatever the order of their fields. As in a row, a
// field that is null is like one that is missing, except in Python.
func (e equality) appendEntriesKey(dst []byte, v row.Value) ([]byte, error) {
	var entries [][]byte
	for key, value := range v.Entries() {
		if value.IsNull() && v.Kind() == row.Struct && !e.asInPython {
			continue
		}
		entry, err := e.appendKey(nil, key)
		if err == nil {
			entry, err = e.appendKey(entry, value)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, bytes.Compare)
	dst = append(dst, entriesTag)
	for _, entry := range entries {
		dst = append(dst, entry...)
	}
	return append(dst, endTag), nil
}
