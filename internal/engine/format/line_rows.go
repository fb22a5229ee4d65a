package format

import (
	"bytes"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// lineRows reads lines as rows of one column, for model.RowReading.LineColumn.
type lineRows struct {
	lines  *LineReader
	dropCR bool
	row    row.Row
	// block has the lines that are yet to be returned, and next is its offset.
	block        []byte
	offset, next int64
	at           Position
	// tooLong is set if the latest read has passed over a line.
	tooLong *RowError
}

func openLineRows(in *TableFile) (*lineRows, error) {
	// The TableFile counts and digests what is read.
	opened, err := Lines(in.Options).Open(in.Range, &model.File{Path: in.Path, Size: in.Size, HeaderLines: in.HeaderLines, Grown: in.Grown}, in.Piece)
	if err != nil {
		return nil, err
	}
	lines := opened.(*LineReader)
	in.compressed = lines.Compressed()
	r := &lineRows{lines: lines, dropCR: lines.dropCR, row: row.Row{Columns: row.NewColumns(in.Wanted.LineColumn), Values: make([]row.Value, 1)}}
	lines.dropCR = false // That would move the lines of a block.
	lines.passOver = func(long Unreadable) error {
		r.tooLong = &RowError{Cause: long.Cause, Text: bytes.Clone(long.Text)}
		return nil
	}
	if in.Piece.Offset > 0 {
		r.at.From = lines.offset
	} else {
		r.at.Line = in.HeaderLines
	}
	return r, nil
}

func (r *lineRows) Next() (_ row.Row, err error) {
	r.at.Line++
	if len(r.block) == 0 {
		r.next = r.lines.offset
		if r.block, err = r.lines.readBlock(); err != nil {
			return row.Row{}, err
		}
		if r.block == nil {
			return row.Row{}, r.tooLong
		}
	}
	end := bytes.IndexByte(r.block, '\n')
	line := r.block[:end]
	r.block = r.block[end+1:]
	r.offset, r.next = r.next, r.next+int64(end+1)
	if r.dropCR && !r.lines.addedNewline {
		line = bytes.TrimSuffix(line, []byte{'\r'})
	}
	r.row.Values[0] = row.TextValue(line)
	return r.row, nil
}

func (r *lineRows) Stored() []byte     { return r.row.Values[0].Bytes() }
func (r *lineRows) Offset() int64      { return r.offset }
func (r *lineRows) Position() Position { return r.at }
func (r *lineRows) Unfinished() bool   { return r.lines.Unfinished() }
func (r *lineRows) Close() error       { return r.lines.Close() }
