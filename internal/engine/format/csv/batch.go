package csv

import (
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

var _ format.BatchReader = (*reader)(nil)

// A batch is rows that have been scanned ahead of Next.
type batch struct {
	// starts has the place of each row, and then that of the one after them. passed of the rows have been taken.
	starts []place
	passed int
	// unwanted is set for good once a batch has been scanned in vain.
	unwanted bool
	values   []row.Value
	vectors  []row.Vector
}

// Ahead returns the next rows, as far as they are held whole and are in no way unusual. Their cells are not copied.
func (r *reader) Ahead() row.Batch {
	r.leaveBatch()
	b, stride := &r.batch, format.BatchRows(len(r.picks))
	if b.unwanted || r.atLongRow {
		return row.Batch{}
	}
	if b.values == nil {
		b.values = make([]row.Value, stride*len(r.picks))
	}
	r.unescaped = r.unescaped[:0]
	latest, rows := r.firstLine, 0
	b.starts = append(b.starts, r.place())
	for ; rows < stride && r.offset() < r.stop && r.scanUsualRow(); rows++ {
		r.pickCells(b.values, rows, stride)
		b.starts = append(b.starts, r.place())
	}
	r.firstLine = latest
	b.vectors = b.vectors[:0]
	for column := range r.picks {
		b.vectors = append(b.vectors, row.Vector{Values: b.values[column*stride:][:rows]})
	}
	return row.Batch{Columns: r.row.Columns, Vectors: b.vectors, Len: rows}
}

// scanUsualRow moves to the next row only if Next would return it without reading or checking any more.
func (r *reader) scanUsualRow() bool {
	start := r.place()
	next, whole := r.scanHeld()
	if whole && r.end-r.at <= r.limit && r.cells == r.width && r.junkLine == 0 {
		r.endRow(next)
		if !isBlank(r.stored(), r.delimiter) && (len(r.unnamed) == 0 || r.checkRow() == nil) {
			return true
		}
	}
	r.restart(start, r.delimiter)
	return false
}

func (r *reader) Pass(rows int) {
	r.batch.passed += rows
	last := r.batch.starts[r.batch.passed-1]
	r.rowStart, r.firstLine = last.offset, last.line
}

// leaveBatch goes back to the first row of the batch that has not been passed.
func (r *reader) leaveBatch() {
	b := &r.batch
	if b.passed < len(b.starts)-1 {
		r.restart(b.starts[b.passed], r.delimiter)
		b.unwanted = b.passed == 0
	}
	b.starts, b.passed = b.starts[:0], 0
}
