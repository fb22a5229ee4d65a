package format

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A RowReader reads the rows of a piece as its step wants them. Use NextRow, or else the methods of Reader, which give
// the rows as lines of tab-separated fields.
type RowReader struct {
	file *TableFile
	rows TableReader
	*Shaper
	// Each of these is nil if there is nothing for it to do.
	directories *directoryColumns
	selected    *Range
	passOver    func(Unreadable) error

	needsUTF8 bool
	// unfinished keeps the answer of Unfinished once rows is closed.
	unfinished bool
	// source is nil, or that of the latest row. Its first sourcePrefix bytes name the file.
	source       []byte
	sourcePrefix int
	// peeked is the first selected row, which Select has read ahead.
	peeked  *row.Row
	records int64
	err     error

	// lines is the latest batch, and positions says where each of its rows is.
	lines     []byte
	positions []Position
}

func newRowReader(file *TableFile, rows TableReader, wanted *model.RowReading, directories *directoryColumns) *RowReader {
	r := &RowReader{file: file, rows: rows, Shaper: NewShaper(wanted), directories: directories}
	if r.addsSource() {
		r.source = []byte(sourcePrefix(file.File))
		r.sourcePrefix = len(r.source)
	}
	return r
}

// NextRow returns the next row, which is borrowed until the next call, or io.EOF.
func (r *RowReader) NextRow() (row.Row, error) {
	if r.peeked != nil {
		next := *r.peeked
		r.peeked = nil
		return next, nil
	}
	if r.err != nil {
		return row.Row{}, r.err
	}
	next, err := r.nextSelected()
	if err != nil {
		return r.afterFailure(row.Row{}, err)
	}
	prepared, err := r.prepare(next)
	if err != nil {
		return r.afterFailure(next, &RowError{Cause: err})
	}
	r.records++
	return prepared, nil
}

func (r *RowReader) nextSelected() (row.Row, error) {
	progress.Note()
	for r.selected != nil {
		if r.selected.Done() {
			return row.Row{}, io.EOF
		}
		next, err := r.rows.Next()
		_, bad := errors.AsType[*RowError](err)
		if err != nil && !bad || r.selected.Advance() {
			return next, err
		}
	}
	return r.rows.Next()
}

func (r *RowReader) fail(err error) error {
	r.err = err
	if _, bad := errors.AsType[*RowError](err); bad {
		r.err = Errorf("%s: %v", r.Place(), err)
	} else if errors.Is(err, io.EOF) {
		// The digest is complete only once the file is closed.
		if closeErr := r.closeRows(); closeErr != nil {
			r.err = closeErr
		}
		return r.err
	}
	r.err = r.file.corruptionOr(r.err)
	return r.err
}

// prepare turns a row as its file has it into one as the step wants it.
func (r *RowReader) prepare(next row.Row) (_ row.Row, err error) {
	if r.directories != nil {
		if next, err = r.directories.fill(next); err != nil {
			return next, err
		}
	}
	if r.source != nil {
		r.noteSource()
	}
	if next, err = r.Shape(next, r.source); err != nil {
		return next, err
	}
	if r.needsUTF8 {
		return next, checkUTF8(next)
	}
	return next, nil
}

// checkUTF8 runs here, and not only in a writer, since here the file and the line are still known.
func checkUTF8(r row.Row) error {
	for i, v := range r.Values {
		if !validText(v) && !r.IsItem() { // A bare string is written as a line.
			return fmt.Errorf("the column %q has text that is not UTF-8, %q: name the encoding of CSV, as in --encoding windows-1252, or convert JSON with iconv",
				r.Columns.Names[i], firstBytes(row.AppendText(nil, v)))
		}
	}
	return nil
}

func firstBytes(text []byte) []byte { return text[:min(len(text), 100)] }

func validText(v row.Value) bool {
	switch v.Kind() {
	case row.Text:
		return row.ValidText(v.Bytes())
	case row.List:
		for element := range v.Elements() {
			if !validText(element) {
				return false
			}
		}
	case row.Map, row.Struct:
		for key, value := range v.Entries() {
			if !validText(key) || !validText(value) {
				return false
			}
		}
	default:
	}
	return true
}

// Position is that of the row that NextRow has last returned.
func (r *RowReader) Position() Position { return r.rows.Position() }

// Place names the row that NextRow has last returned, as in "sales.csv:12". It may be slow.
func (r *RowReader) Place() string { return r.file.Describe(r.rows.Position()) }

// QuickPlace is Place for a task that may well succeed. Far into a file, it counts lines from the start of the piece:
// if every task read all that comes before its own, a job's time would grow with the square of the file's size.
func (r *RowReader) QuickPlace() string {
	const piecesRecounted, alwaysRecounted = 4, 16 << 20
	return r.file.describe(r.rows.Position(), max(piecesRecounted*r.file.Piece.Length, alwaysRecounted))
}

// PlaceInBatch is Place for a line of what Next has last returned.
func (r *RowReader) PlaceInBatch(index int) string { return r.file.Describe(r.positions[index]) }

// PositionInFile is PlaceInBatch for a program. Its Line counts from the start of the file, however long that takes.
func (r *RowReader) PositionInFile(index int) (Position, error) {
	at := r.positions[index]
	before, err := r.file.linesBefore(at.From)
	return Position{Line: before + at.Line, Row: at.Row}, err
}

func (r *RowReader) Next() (Batch, error) {
	r.lines = r.lines[:0]
	r.positions = r.positions[:0]
	for len(r.lines) < blockSize/2 {
		next, err := r.NextRow()
		if err != nil && len(r.lines) == 0 {
			return Batch{}, err
		}
		if err != nil {
			break
		}
		r.lines = append(row.AppendLine(r.lines, next.Values), '\n')
		r.positions = append(r.positions, r.rows.Position())
	}
	return Batch{data: slices.Clip(r.lines), delimited: true}, nil //nolint:nilerr // The next call returns it.
}

func (r *RowReader) NextBytes() ([]byte, error) {
	batch, err := r.Next()
	return batch.data, err
}

func (r *RowReader) Select(selected *Range) (found bool, err error) {
	r.selected = selected
	first, err := r.NextRow()
	if err == nil {
		r.peeked = &first
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

func (r *RowReader) Records() int64   { return r.records }
func (r *RowReader) Line() int64      { return r.records - int64(len(r.positions)) + 1 }
func (r *RowReader) Digest() uint64   { return r.file.digest.Load() }
func (r *RowReader) Compressed() bool { return r.file.compressed }

func (r *RowReader) Consumed() int64 { return min(r.file.read.Load(), r.file.Piece.Length) }

func (r *RowReader) Close() error {
	r.err = os.ErrClosed
	return r.closeRows()
}

// closeRows counts the piece as read, since a reader that skips columns never reads all of it.
func (r *RowReader) closeRows() error {
	if errors.Is(r.err, io.EOF) {
		r.file.read.Store(r.file.Piece.Length)
	}
	r.unfinished = r.Unfinished()
	rows := r.rows
	r.rows = noRows{}
	return rows.Close()
}
