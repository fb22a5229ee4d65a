package format

import "github.com/sheaf-mr/sheaf/internal/engine/row"

// A BatchReader is a TableReader that decodes rows ahead of Next, and can show them all at once.
type BatchReader interface {
	// Ahead returns some of the rows that Next would return next, or none. It reads nothing, so it cannot fail.
	Ahead() row.Batch
	// Pass moves over the first rows of Ahead, as so many calls of Next would.
	Pass(rows int)
}

// HasBatches reports whether Ahead can ever return rows. It cannot if each row must be changed, checked or counted off.
func (r *RowReader) HasBatches() bool {
	_, has := r.rows.(BatchReader)
	return has && r.directories == nil && r.converter == nil && r.source == nil && r.then == nil && r.selected == nil && !r.needsUTF8
}

// Ahead is that of BatchReader, for a reader that HasBatches. Only NextRow reads on, so call the two by turns.
func (r *RowReader) Ahead() row.Batch {
	if r.err != nil || !r.search.Done() {
		return row.Batch{}
	}
	batch := r.rows.(BatchReader).Ahead()
	if r.selector != nil {
		return r.selector.SelectBatch(batch)
	}
	return batch
}

// Pass moves over the first rows of Ahead. Place then names the last of them.
func (r *RowReader) Pass(rows int) {
	if rows > 0 {
		r.records += int64(rows)
		r.rows.(BatchReader).Pass(rows)
	}
}
