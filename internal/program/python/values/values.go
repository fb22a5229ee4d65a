// Package values is the format in which sheaf.test hands rows to a job and takes its results back. No format that users
// store can hold every row: JSON has no dates, and Parquet has one type for a column.
//
// A file is one pickle after another, each of one row, just as they pass between Sheaf and a Python task. Importing the
// package adds the format to format.Tables.
package values

import (
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // It fills format.Tables, and must do so first.
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

func init() { format.Tables = append(format.Tables, table{}) }

type table struct{}

func (table) Info() format.TableInfo {
	return format.TableInfo{Name: "sheaftest", Suffixes: []string{".sheaftest"}, ForTests: true}
}

func (table) Inspect(*format.TableFile) (*format.Inspection, error) {
	return &format.Inspection{Schema: &model.Schema{}}, nil
}

func (table) Open(file *format.TableFile) (format.TableReader, error) {
	stream, err := file.Range(0, 0)
	if err != nil {
		return nil, err
	}
	r := &reader{Closer: stream, file: file}
	buffer := make([]byte, 64<<10)
	r.decoder.Limit = min(file.RecordLimit(), 1<<30)
	r.decoder.More = func() ([]byte, error) {
		n, err := io.ReadAtLeast(stream, buffer, 1)
		return buffer[:n], err
	}
	return r, nil
}

type reader struct {
	io.Closer
	file    *format.TableFile
	decoder pickle.Decoder
	rows    int64
}

func (r *reader) Position() format.Position { return format.Position{Row: r.rows} }

func (r *reader) Next() (row.Row, error) {
	first, err := r.decoder.Byte()
	if err != nil {
		return row.Row{}, err
	}
	r.rows++
	next, err := r.decoder.Row()
	if first != pickle.Start || errors.Is(err, io.EOF) {
		err = pickle.ErrGarbled
	}
	if err != nil {
		return row.Row{}, format.Errorf("%s: %v", r.file.Describe(r.Position()), err)
	}
	return next, nil
}

func (table) NewWriter(part io.Writer, _ *model.Schema, _ *model.Writing) (format.TableWriter, error) {
	return &writer{part: part}, nil
}

// A writer writes each row as a list of one item, since an Encoder writes only lists.
type writer struct {
	part    io.Writer
	encoder pickle.Encoder
	data    []byte
}

func (w *writer) Write(r row.Row) error {
	w.encoder.Begin(w.data[:0])
	if _, err := w.encoder.Row(r); err != nil {
		return err
	}
	w.data = w.encoder.End()
	_, err := w.part.Write(w.data)
	return err
}

func (w *writer) Close() error { return nil }
