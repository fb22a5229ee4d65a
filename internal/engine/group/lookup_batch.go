package group

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Sink takes a hash join's rows.
type Sink struct {
	Row func(row.Row) error
	// Batch may be nil. It is like BatchPacker.PackBatch.
	Batch func(row.Batch) (taken int, err error)
}

// gathered is joined rows on their way to Sink.Batch. Their right rows all have the same columns.
type gathered struct {
	// from has the index of each one's left row.
	from []int
	// right has the values of each right column, in turn. vectors and left are for the joined batch.
	columns *row.Columns
	right   [][]row.Value
	left    []row.Value
	vectors []row.Vector
}

// EmitBatch does Find and Emit for the first rows of a batch, which may be none, and says how many it took. An error is
// about the last of those.
func (l *Lookup) EmitBatch(batch row.Batch, to Sink) (taken int, err error) {
	l.encodeKeys(l.selector.SelectBatch(batch))
	l.found = slices.Grow(l.found[:0], len(l.sought))[:len(l.sought)]
	l.table.Find(l.sought, l.found)
	for i, match := range l.found {
		if to.Batch != nil && l.gather(batch.Columns, i, match) {
			continue
		}
		if taken, err := l.emitGathered(&batch, to); err != nil {
			return taken, err
		}
		if err := l.Emit(l.rowOf(&batch, i), match, to.Row); err != nil {
			return i + 1, err
		}
	}
	if taken, err := l.emitGathered(&batch, to); err != nil {
		return taken, err
	}
	return len(l.found), nil
}

func (l *Lookup) rowOf(batch *row.Batch, index int) row.Row {
	l.values = slices.Grow(l.values[:0], len(batch.Vectors))[:len(batch.Vectors)]
	batch.CopyRow(l.values, index)
	return row.Row{Columns: batch.Columns, Values: l.values}
}

// encodeKeys fills l.sought. It stops before a row that can have no key, and leaves its error for Find.
func (l *Lookup) encodeKeys(keys row.Batch) {
	l.sought, l.encoded = l.sought[:0], l.encoded[:0]
	for i := 0; i < keys.Len && len(l.encoded) < maxBatchKeyBytes; i++ {
		more, err := l.keys.appendJoinKey(l.encoded, l.rowOf(&keys, i).Values)
		if err != nil {
			return
		}
		l.sought = append(l.sought, more[len(l.encoded):])
		l.encoded = more
	}
}

// gather takes a left row that makes one row, by only adding columns, or none. It reports false for any other.
func (l *Lookup) gather(left *row.Columns, index int, match shuffle.Entry) bool {
	if how := l.join.How; match == 0 || how == model.Join_HOW_ANTI {
		return match != 0 || how == model.Join_HOW_UNSPECIFIED
	}
	encoded, next := l.table.Value(match)
	if next != 0 {
		return false
	}
	g, right := &l.gathered, l.codec.Decode(encoded)
	if len(g.from) == 0 {
		if !l.shapeOf(left, right.Columns).onlyAdds {
			return false
		}
		g.columns = right.Columns
		g.right = slices.Grow(g.right[:0], len(right.Values))[:len(right.Values)]
		for column := range g.right {
			g.right[column] = g.right[column][:0]
		}
	}
	if right.Columns != g.columns {
		return false
	}
	for column, value := range right.Values {
		g.right[column] = append(g.right[column], value)
	}
	g.from = append(g.from, index)
	return true
}

// emitGathered empties l.gathered. With an error, it says how many left rows it has come to.
func (l *Lookup) emitGathered(left *row.Batch, to Sink) (taken int, err error) {
	g := &l.gathered
	if len(g.from) == 0 {
		return 0, nil
	}
	from := g.from
	joined := l.joinGathered(left)
	g.from = g.from[:0]
	if l.rowJoiner.selector != nil {
		joined = l.rowJoiner.selector.SelectBatch(joined)
	}
	if taken, err = to.Batch(joined); err != nil {
		return from[max(taken-1, 0)] + 1, err
	}
	for _, index := range from[taken:] {
		if err := l.Emit(l.rowOf(left, index), l.found[index], to.Row); err != nil {
			return index + 1, err
		}
	}
	return 0, nil
}

func (l *Lookup) joinGathered(left *row.Batch) row.Batch {
	g := &l.gathered
	rows := len(g.from)
	g.vectors, g.left = g.vectors[:0], slices.Grow(g.left[:0], rows*len(left.Vectors))
	for _, vector := range left.Vectors {
		values := vector.Values[g.from[0]:][:rows]
		if g.from[rows-1] != g.from[0]+rows-1 { // Some have had no match.
			for _, index := range g.from {
				g.left = append(g.left, vector.Values[index])
			}
			values = g.left[len(g.left)-rows:]
		}
		g.vectors = append(g.vectors, row.Vector{Values: values})
	}
	shape := l.shapeOf(left.Columns, g.columns)
	for column, target := range shape.targets {
		if target >= 0 {
			g.vectors = append(g.vectors, row.Vector{Values: g.right[column]})
		}
	}
	return row.Batch{Columns: shape.columns, Vectors: g.vectors, Len: rows}
}
