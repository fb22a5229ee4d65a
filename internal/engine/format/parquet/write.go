package parquet

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A row is written in three steps. Write splits it among the leaves of the schema (write_shred.go), each of which
// appends its values as they are (write_value.go). When a batch of rows has gathered, each leaf encodes and compresses
// its share as one page (write_chunk.go). When enough pages have, they go to the part as a row group (write_file.go).
//
// Every cut follows from the rows alone, so the same rows always give the same bytes.

const (
	// A batch has so many bytes for each leaf, within these bounds. A small one stays in the processor's cache.
	batchBytesPerLeaf = 128 << 10
	minBatchBytes     = 1 << 20
	maxBatchBytes     = 8 << 20

	// A row group ends when its pages and dictionaries take this much memory.
	groupHeldBytes = 24 << 20
	// It also ends at these sizes, since a file that compresses well must still be read in parallel.
	groupPlainBytes = 128 << 20
	groupRowCount   = 1 << 20
)

// noColumns stands in for a schema that has none, since other programs refuse such a file.
var noColumns = []*model.Column{{Name: "no_columns"}}

// A partWriter writes one Parquet file.
type partWriter struct {
	file    *fileEncoder
	columns []*shredder
	leaves  []*chunkWriter
	// batchBytes counts what the leaves hold that is not yet in pages.
	batchBytes int
	batchLimit int
	// rows and plainBytes are those of the current row group.
	rows, plainBytes int
	// err is final, since a row that fails may be in some of the leaves already.
	err error
}

func newWriter(part io.Writer, schema *model.Schema, how *model.Writing) (format.TableWriter, error) {
	codec, err := pageCodec(how.GetCompression())
	if err != nil {
		return nil, err
	}
	columns := schema.GetColumns()
	if len(columns) == 0 {
		columns = noColumns
	}
	w := &partWriter{}
	builder := schemaBuilder{batchBytes: &w.batchBytes}
	w.columns, err = builder.addRoot(columns)
	if err != nil {
		return nil, err
	}
	w.leaves = builder.leaves
	w.batchLimit = min(max(len(w.leaves)*batchBytesPerLeaf, minBatchBytes), maxBatchBytes)
	w.file = newFileEncoder(part, builder.elements, codec)
	return w, nil
}

func (w *partWriter) Write(r row.Row) error {
	if w.err == nil {
		w.err = w.add(r.Values)
	}
	return w.err
}

func (w *partWriter) add(values []row.Value) error {
	for i, column := range w.columns {
		var v row.Value
		if i < len(values) {
			v = values[i]
		}
		if err := column.add(v, 0); err != nil {
			return err
		}
	}
	w.rows++
	if w.batchBytes < w.batchLimit && w.rows < groupRowCount {
		return nil
	}
	held, err := w.endBatch()
	if err != nil {
		return err
	}
	if held >= groupHeldBytes || w.plainBytes >= groupPlainBytes || w.rows >= groupRowCount {
		return w.endRowGroup()
	}
	return nil
}

// endBatch makes a page in each leaf, and returns how many bytes the row group then holds.
func (w *partWriter) endBatch() (held int, err error) {
	for _, leaf := range w.leaves {
		if err := leaf.endPage(w.file.pages); err != nil {
			return 0, err
		}
		held += leaf.heldBytes()
	}
	w.plainBytes += w.batchBytes
	w.batchBytes = 0
	return held, nil
}

func (w *partWriter) endRowGroup() error {
	err := w.file.writeRowGroup(w.leaves, w.rows)
	w.rows, w.plainBytes = 0, 0
	return err
}

func (w *partWriter) Close() error {
	if w.file == nil {
		return w.err
	}
	if w.err == nil {
		w.err = w.finish()
	}
	w.file.release()
	err := w.err
	*w = partWriter{err: err}
	return err
}

func (w *partWriter) finish() error {
	if w.batchBytes > 0 {
		if _, err := w.endBatch(); err != nil {
			return err
		}
	}
	if w.rows > 0 {
		if err := w.endRowGroup(); err != nil {
			return err
		}
	}
	return w.file.writeFooter(len(w.leaves))
}
