package row

import (
	"encoding/binary"
	"iter"
)

// A value is stored as a byte with its kind and form, and then what its kind needs. The same bytes make up a nested
// value in memory. They lie in shuffle files, whose checksums vouch for them, so decoding checks nothing. To change
// them is to change model.SpecFormat.

const (
	formShift = 4
	// nestedHead is the size of a nested value's first byte and its length.
	nestedHead = 5
)

var le = binary.LittleEndian

// Append appends the encoding of v.
func Append(dst []byte, v Value) []byte {
	dst = append(dst, byte(v.kind)|byte(v.form)<<formShift)
	switch {
	case v.kind == Text || v.kind == Bytes || v.form == literal:
		return appendSized(dst, v.data)
	case v.IsNull():
		return dst
	case v.kind == Float:
		return le.AppendUint64(dst, uint64(v.n))
	case v.kind.IsNested():
		return append(le.AppendUint32(dst, uint32(len(v.data))), v.data...)
	case v.kind == Decimal || v.kind == Timestamp:
		dst = binary.AppendUvarint(dst, uint64(v.fraction))
	}
	return binary.AppendVarint(dst, v.n)
}

// Decode returns the value at the start of encoded, which it borrows, and the bytes after it.
func Decode(encoded []byte) (v Value, rest []byte) {
	v.kind = Kind(encoded[0] & (1<<formShift - 1))
	v.form = form(encoded[0] >> formShift)
	rest = encoded[1:]
	switch {
	case v.kind == Text || v.kind == Bytes || v.form == literal:
		data, rest := cutSized(rest)
		v.data = borrow(data)
		return v, rest
	case v.IsNull():
		return v, rest
	case v.kind == Float:
		v.n = int64(le.Uint64(rest))
		return v, rest[8:]
	case v.kind.IsNested():
		end := nestedHead + int(le.Uint32(rest))
		v.data = borrow(encoded[nestedHead:end])
		return v, encoded[end:]
	case v.kind == Decimal || v.kind == Timestamp:
		fraction, size := binary.Uvarint(rest)
		v.fraction = int32(fraction)
		rest = rest[size:]
	}
	n, size := binary.Varint(rest)
	v.n = n
	return v, rest[size:]
}

func appendSized(dst []byte, data string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func cutSized(encoded []byte) (data, rest []byte) {
	length, size := uint64(encoded[0]), 1
	if length >= 0x80 {
		length, size = binary.Uvarint(encoded)
	}
	end := size + int(length)
	return encoded[size:end], encoded[end:]
}

// Begin starts the encoding of a List, a Map or a Struct, and returns where it starts. Append its contents, and call End.
// A list holds values, a map a key and a value by turns, and a struct AppendName and a value by turns.
func Begin(dst []byte, kind Kind) (encoded []byte, start int) {
	return append(dst, byte(kind), 0, 0, 0, 0), len(dst)
}

// AppendName appends the name of a struct's next field.
func AppendName[T string | []byte](dst []byte, name T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(name))), name...)
}

// End finishes the nested value that begins at start and fills the rest of encoded. The result borrows encoded.
func End(encoded []byte, start int) Value {
	le.PutUint32(encoded[start+1:], uint32(len(encoded)-start-nestedHead))
	return Value{head: head{kind: Kind(encoded[start])}, data: borrow(encoded[start+nestedHead:])}
}

// Elements yields the values of a List.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for rest := v.Bytes(); len(rest) > 0; {
			var element Value
			element, rest = Decode(rest)
			if !yield(element) {
				return
			}
		}
	}
}

// Entries yields the keys and values of a Map, or the fields of a Struct with their names as Text.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for rest := v.Bytes(); len(rest) > 0; {
			var key, value Value
			if v.kind == Struct {
				var name []byte
				name, rest = cutSized(rest)
				key = TextValue(name)
			} else {
				key, rest = Decode(rest)
			}
			value, rest = Decode(rest)
			if !yield(key, value) {
				return
			}
		}
	}
}
