package pickle

import (
	"encoding/binary"
	"math"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// flatStart follows the protocol and the frame's length in the pickle of a dict that has several keys.
const flatStart = len("\x05\x9512345678}(")

// flatRow is a shortcut for the commonest item: a dict of short strings and small numbers, all of which has been read.
// Its values stay where they are. For any other item it reads nothing.
func (d *Decoder) flatRow() (r row.Row, ok bool) {
	data := d.unread
	if len(data) < flatStart || data[1] != opFrame || data[flatStart-2] != opEmptyDict || data[flatStart-1] != opMark {
		return r, false
	}
	data = data[flatStart:]
	b := &d.builder
	names, values := b.names[:0], b.values[:0]
	// A name of under 128 bytes has the same length byte here as in a row.
	for len(data) > 2 && data[0] == opShortBinUnicode && data[1] < 0x80 && data[2] != row.ItemColumn[0] {
		end := 2 + int(data[1])
		if end >= len(data) {
			return r, false
		}
		v, size := flatValue(data[end:])
		if size == 0 {
			return r, false
		}
		names = append(names, data[1:end]...)
		values = append(values, v)
		data = data[end+size:]
	}
	b.names, b.values = names, values
	if len(data) < 2 || data[0] != opSetItems || data[1] != opStop || len(values) > row.MaxColumns {
		return r, false
	}
	d.unread = data[2:]
	return row.Row{Columns: b.columns.Get(names), Values: values}, true
}

// flatValue returns a size of 0 unless data starts with the whole of a simple value.
func flatValue(data []byte) (v row.Value, size int) {
	switch op := data[0]; {
	case op == opShortBinUnicode && len(data) > 1 && len(data) >= 2+int(data[1]):
		size = 2 + int(data[1])
		return row.TextValue(data[2:size]), size
	case op == opBinInt1 && len(data) > 1:
		return row.IntValue(int64(data[1])), 2
	case op == opBinInt2 && len(data) > 2:
		return row.IntValue(int64(le.Uint16(data[1:]))), 3
	case op == opBinInt && len(data) > 4:
		return row.IntValue(int64(int32(le.Uint32(data[1:])))), 5
	case op == opBinFloat && len(data) > 8:
		return row.FloatValue(math.Float64frombits(binary.BigEndian.Uint64(data[1:]))), 9
	case op == opNone:
		return row.NullValue(), 1
	case op == opNewTrue || op == opNewFalse:
		return row.BoolValue(op == opNewTrue), 1
	}
	return v, 0
}
