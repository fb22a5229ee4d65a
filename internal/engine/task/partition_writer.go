package task

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A partitionWriter writes the records of a rowPartitioner, which come sorted, as one part in each partition's directory.
type partitionWriter struct {
	a      *Attempt
	output *model.Output
	table  format.Table
	// schema lacks the columns that name the directories. It is nil if each row keeps its own.
	schema   *model.Schema
	partName string
	codec    *row.Codec
	stored   row.PerColumns[*row.Selector]

	// The other fields are those of the open part, if there is one.
	key        []byte
	name       string
	file       *os.File
	compressor *compressor
	rows       format.TableWriter
}

func (a *Attempt) newPartitionWriter(part int64) (_ *partitionWriter, err error) {
	output := a.task.Spec.OutputOf(a.task.Claim.Stage)
	w := &partitionWriter{
		a: a, output: output, table: format.TableNamed(output.Writing.Format), codec: a.partitionCodec(),
		partName: fmt.Sprintf("part-%05d%s", part, output.Writing.Suffix),
	}
	if all := cmp.Or(output.Writing.Columns, a.learnt); all != nil {
		w.schema, err = format.WithoutPartitionColumns(all, output.PartitionBy)
	}
	return w, Permanent(err)
}

// isAt reports whether the open part is that of a key.
func (w *partitionWriter) isAt(key []byte) bool { return w.rows != nil && bytes.Equal(key, w.key) }

func (w *partitionWriter) write(key, value []byte) error {
	if !w.isAt(key) {
		if err := w.open(key); err != nil {
			return err
		}
	}
	return w.writeRow(w.codec.Decode(value))
}

// writeRow adds a row to the open part.
func (w *partitionWriter) writeRow(r row.Row) error {
	r, err := w.stored.Get(r.Columns, w.storedColumns).Select(r)
	if err == nil {
		err = w.rows.Write(r)
	}
	if err != nil {
		return Permanent(fmt.Errorf("%w, in a row of %s", err, w.name))
	}
	w.a.stats.RecordsOut++
	return nil
}

// storedColumns selects what a part holds of the rows that have these columns.
func (w *partitionWriter) storedColumns(all *row.Columns) *row.Selector {
	if w.schema != nil {
		return row.NewSelector(w.schema.Names()...)
	}
	places, _ := row.Match(w.output.PartitionBy, all.Names) // The map has matched them.
	var names []string
	for i, name := range all.Names {
		if !slices.Contains(places, row.Place{Column: i}) {
			names = append(names, name)
		}
	}
	return row.NewSelector(names...)
}

func (w *partitionWriter) open(key []byte) (err error) {
	if err := w.close(); err != nil {
		return err
	}
	w.key = append(w.key[:0], key...)
	dirs := strings.Split(string(key), "/")
	for i, column := range w.output.PartitionBy {
		dirs[i] = column + "=" + dirs[i]
	}
	w.name = filepath.Join(w.output.Name, filepath.Join(dirs...), w.partName)
	if err := w.create(filepath.Join(w.a.OutputDir(), w.name)); err != nil {
		return w.a.unwritable(err)
	}
	w.compressor = &compressor{stored: w}
	if !w.table.Info().Binary {
		w.compressor.how = w.output.Writing
	}
	w.rows, err = w.table.NewWriter(timedWriter{w.compressor, stopwatch.Storage}, w.schema, w.output.Writing)
	return Permanent(err)
}

func (w *partitionWriter) create(path string) (err error) {
	defer stopwatch.Storage.Start().Stop()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// Where a file system ignores case, two partitions could otherwise overwrite each other.
	w.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return err
}

// Write stores bytes of the open part.
func (w *partitionWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, w.a.unwritable(err)
}

// close finishes the open part, if there is one.
func (w *partitionWriter) close() error {
	if w.rows == nil {
		return nil
	}
	rows := w.rows
	w.rows = nil
	if err := rows.Close(); err != nil {
		return Permanent(err)
	}
	if err := w.compressor.finish(); err != nil {
		return err
	}
	return w.a.unwritable(w.file.Close())
}

// abandon releases the file of a task that has failed.
func (w *partitionWriter) abandon() {
	_ = w.file.Close() // It may be nil, or closed already.
}
