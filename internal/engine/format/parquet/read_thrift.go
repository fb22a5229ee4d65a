package parquet

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const maxThriftDepth = 32

var (
	errMetadataEnds    = errors.New("the metadata ends too soon")
	errMetadataInvalid = errors.New("the metadata cannot be decoded")
)

// A thriftReader walks Thrift's compact protocol, and allocates nothing. After an error it returns only zeros.
//
// Within fields or elements, one call of a method takes the current value. A value that is not taken is skipped, and so
// is one of another type than the method's.
type thriftReader struct {
	rest []byte
	// next is the type of the value that rest starts with, or STOP once that is taken.
	next  thrift.Type
	depth int
	err   error
}

func readThrift(data []byte) thriftReader { return thriftReader{rest: data, next: thrift.STRUCT} }

func (t *thriftReader) fail(err error) {
	if t.err == nil {
		t.err = err
	}
	t.rest = nil
}

func (t *thriftReader) take(typ thrift.Type) bool {
	if t.next != typ {
		return false
	}
	t.next = thrift.STOP
	return true
}

func (t *thriftReader) cut(n uint64) []byte {
	if n > uint64(len(t.rest)) {
		t.fail(errMetadataEnds)
		return nil
	}
	data := t.rest[:n]
	t.rest = t.rest[n:]
	return data
}

func (t *thriftReader) octet() byte {
	if data := t.cut(1); data != nil {
		return data[0]
	}
	return 0
}

func (t *thriftReader) uvarint() uint64 {
	n, size := binary.Uvarint(t.rest)
	switch {
	case size == 0:
		t.fail(errMetadataEnds)
	case size < 0:
		t.fail(errMetadataInvalid)
	default:
		t.rest = t.rest[size:]
	}
	return n
}

func (t *thriftReader) varint() int64 {
	n := t.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (t *thriftReader) int64() int64 {
	switch {
	case t.take(thrift.I8):
		return int64(int8(t.octet()))
	case t.take(thrift.I16), t.take(thrift.I32), t.take(thrift.I64):
		return t.varint()
	}
	return 0
}

func (t *thriftReader) int32() int32 { return int32(t.int64()) }

func (t *thriftReader) bool() bool { return t.take(thrift.TRUE) }

func (t *thriftReader) bytes() []byte {
	if !t.take(thrift.BINARY) {
		return nil
	}
	return t.cut(t.uvarint())
}

// fields yields the number of each field of a struct.
func (t *thriftReader) fields() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if !t.take(thrift.STRUCT) {
			return
		}
		var id int64
		for head := t.octet(); head != 0; head = t.octet() {
			id += int64(head >> 4)
			if head>>4 == 0 {
				id = t.varint()
			}
			t.next = thrift.Type(head & 15)
			if !yield(id) {
				return
			}
			t.skip()
		}
	}
}

// elements yields the index of each element of a list.
func (t *thriftReader) elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		if !t.take(thrift.LIST) && !t.take(thrift.SET) {
			return
		}
		head := t.octet()
		count := uint64(head >> 4)
		if count == 15 {
			count = t.uvarint()
		}
		for i := 0; uint64(i) < count && t.err == nil; i++ {
			t.startElement(head & 15)
			if !yield(i) {
				return
			}
			t.skip()
		}
	}
}

// startElement makes sure that every element takes at least a byte, so that no count can keep a loop going.
func (t *thriftReader) startElement(typ byte) {
	t.next = thrift.Type(typ)
	switch t.next {
	case thrift.TRUE, thrift.FALSE:
		t.next = thrift.I8
	case thrift.STOP:
		t.fail(errMetadataInvalid)
	}
}

func (t *thriftReader) skip() {
	switch t.next {
	case thrift.STOP, thrift.TRUE, thrift.FALSE:
	case thrift.I8, thrift.I16, thrift.I32, thrift.I64:
		t.int64()
	case thrift.DOUBLE:
		t.cut(8)
	case thrift.UUID:
		t.cut(16)
	case thrift.BINARY:
		t.bytes()
	default:
		t.skipNested()
	}
	t.next = thrift.STOP
}

func (t *thriftReader) skipNested() {
	t.depth++
	switch {
	case t.depth > maxThriftDepth:
		t.fail(errMetadataInvalid)
	case t.next == thrift.STRUCT:
		t.fields()(func(int64) bool { return true })
	case t.next == thrift.LIST, t.next == thrift.SET:
		t.elements()(func(int) bool { return true })
	case t.next == thrift.MAP:
		t.skipMap()
	default:
		t.fail(errMetadataInvalid)
	}
	t.depth--
}

func (t *thriftReader) skipMap() {
	count := t.uvarint()
	if count == 0 {
		return
	}
	types := t.octet()
	for ; count > 0 && t.err == nil; count-- {
		t.startElement(types >> 4)
		t.skip()
		t.startElement(types & 15)
		t.skip()
	}
}
