package task

import (
	"iter"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// EachRowKey is Groups.Each for a step that groups rows. reduce takes the key's rows from in.NextRow, and the key lasts
// until it returns.
func (a *Attempt) EachRowKey(in *Groups, out *Output, reduce func(key row.Row) error) error {
	// The key has a layout and a record of its own, since those of the rows are overwritten as they are read.
	keys := a.newRowLayout()
	var first []byte
	return in.Each(out, func([]byte, iter.Seq[[]byte]) error {
		first = append(first[:0], in.sorted.Value()...)
		key, err := keys.Key(in.sorted.Key(), first)
		if err != nil {
			return Permanent(err)
		}
		return reduce(key)
	})
}

// NextRow returns the next row of the key that EachRowKey is at. It is borrowed until the next call.
func (g *Groups) NextRow() (r row.Row, ok bool) {
	if g.state == readValue {
		g.advance()
	}
	if g.state != unreadValue {
		return row.Row{}, false
	}
	g.state = readValue
	r, _ = g.layout.(*rowLayout).Unpack(g.sorted.Key(), g.sorted.Value()) // A record that was packed can be unpacked.
	return r, true
}
