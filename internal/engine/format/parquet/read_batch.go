package parquet

import (
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

var _ format.BatchReader = (*reader)(nil)

// Ahead returns the rows that every column has decoded already. It leaves nested columns to Next, and also rows that
// may be over the limit.
func (r *reader) Ahead() row.Batch {
	rows, longest := int(min(r.groupEnd-r.nextRow, maxBatch)), 0
	for i := range r.outputs {
		c := r.outputs[i].flat
		if c == nil {
			return row.Batch{}
		}
		rows = min(rows, len(c.values)-c.next)
		longest += c.longest
	}
	if rows <= 0 || longest > r.assembler.limit {
		return row.Batch{}
	}
	r.ahead = r.ahead[:0]
	for i := range r.outputs {
		c := r.outputs[i].flat
		vector := row.Vector{Values: c.values[c.next:][:rows]}
		if c.pageHasCodes {
			vector.Codes, vector.Dictionary = c.codes[c.next:][:rows], c.codeSet
		}
		r.ahead = append(r.ahead, vector)
	}
	return row.Batch{Columns: r.row.Columns, Vectors: r.ahead, Len: rows}
}

func (r *reader) Pass(rows int) {
	r.nextRow += int64(rows)
	for i := range r.outputs {
		r.outputs[i].flat.next += rows
	}
}

func longestOf(values []row.Value) (longest int) {
	for i := range values {
		longest = max(longest, len(values[i].Bytes()))
	}
	return longest
}
