package row

import (
	"encoding/binary"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Codec stores whole rows. Rows from many tasks are merged, so each must make sense alone. One whose columns are among
// the usual ones, on which the writer and the reader agree, starts with their number. Any other starts with 0 and its names.
type Codec struct {
	usual []*Columns
	// last is the columns of the latest row that was encoded, and lastNumber their number.
	last       *Columns
	lastNumber uint64
	others     ColumnsCache
	values     []Value
}

// NewCodec returns a Codec for one goroutine.
func NewCodec(usual []*model.Schema) *Codec {
	c := &Codec{}
	for _, schema := range usual {
		c.usual = append(c.usual, ColumnsOf(schema))
	}
	return c
}

// Append appends the encoding of r.
func (c *Codec) Append(dst []byte, r Row) []byte {
	if r.Columns != c.last {
		c.last = r.Columns
		c.lastNumber = uint64(slices.IndexFunc(c.usual, r.Columns.SameNames) + 1)
	}
	dst = binary.AppendUvarint(dst, c.lastNumber)
	if c.lastNumber == 0 {
		dst = appendSized(dst, r.Columns.encoded)
	}
	for _, v := range r.Values {
		dst = Append(dst, v)
	}
	return dst
}

// Decode returns a row that borrows encoded, and lasts until the next call.
func (c *Codec) Decode(encoded []byte) Row {
	number, size := binary.Uvarint(encoded)
	encoded = encoded[size:]
	var columns *Columns
	if number > 0 {
		columns = c.usual[number-1]
	} else {
		var names []byte
		names, encoded = cutSized(encoded)
		columns = c.others.Get(names)
	}
	c.values = slices.Grow(c.values[:0], len(columns.Names))[:len(columns.Names)]
	for i := range c.values {
		c.values[i], encoded = Decode(encoded)
	}
	return Row{columns, c.values}
}
