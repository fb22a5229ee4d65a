package format

import (
	"bytes"
	"errors"
	"math"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// An Unreadable is a record that a reader has passed over.
type Unreadable struct {
	// At counts a LineReader's lines from the first of its piece.
	At Position
	// Text is borrowed.
	Text  []byte
	Cause error
	// Parsed says that the row is well formed, but not what this step needs.
	Parsed bool
}

// PassOver has a reader give use each record that it cannot read, and go on unless use fails. Such a record is not
// among the reader's Records. Call it before any read, and never with Select.
func PassOver(r Reader, use func(Unreadable) error) {
	switch r := r.(type) {
	case *LineReader:
		r.passOver = use
	case *RowReader:
		r.passOver = use
	}
}

// longLineShown is how much of a record past MaxRecord is kept.
const longLineShown = 1 << 10

// TooLong returns the error of a line past MaxRecord that its reader can pass over. It copies the start of the line.
func TooLong(line []byte, limit int) *RowError {
	return &RowError{
		Cause: Errorf("the row is longer than --max-record (%d bytes)", limit),
		Text:  bytes.Clone(line[:min(len(line), limit, longLineShown)]),
	}
}

// passLongLine moves past the pending line, which is too long, or fails if the reader may not.
func (r *LineReader) passLongLine() error {
	if r.passOver == nil {
		return r.tooLong(r.offset)
	}
	r.skipped++
	err := r.passOver(Unreadable{
		At:    Position{Line: r.skipped + r.records},
		Text:  r.pending[:min(r.maxRecord, longLineShown)],
		Cause: Errorf("the line is longer than --max-record (%d bytes)", r.maxRecord),
	})
	if err != nil {
		return err
	}
	return r.skipLine(math.MaxInt64)
}

// afterFailure passes over bad rows, if the reader may, and returns the next good one. parsed is the row that prepare
// has refused, if that is what failed.
func (r *RowReader) afterFailure(parsed row.Row, err error) (row.Row, error) {
	for {
		bad, isOfRow := errors.AsType[*RowError](err)
		if !isOfRow || r.passOver == nil {
			return row.Row{}, r.fail(err)
		}
		unreadable := Unreadable{At: r.rows.Position(), Text: bad.Text, Cause: bad.Cause}
		if parsed.Columns != nil {
			unreadable.Text, unreadable.Parsed = r.TextOf(parsed), true
		}
		if r.err = r.passOver(unreadable); r.err != nil {
			return row.Row{}, r.err
		}
		var stored, next row.Row
		parsed = row.Row{}
		if stored, err = r.nextSelected(); err != nil {
			continue
		}
		if next, err = r.prepare(stored); err == nil {
			r.records++
			return next, nil
		}
		parsed, err = stored, &RowError{Cause: err}
	}
}

// TextOf returns the latest row as its file has it or, unless that is text, the given values as JSON. It is borrowed.
func (r *RowReader) TextOf(latest row.Row) []byte {
	if text, ok := r.rows.(interface{ Stored() []byte }); ok && text.Stored() != nil {
		return text.Stored()
	}
	return row.AppendObject(nil, latest)
}

// PositionOf says where the record with this index in a reader's latest batch is, as Unreadable.At does.
func PositionOf(r Reader, index int) Position {
	if rows, ok := r.(*RowReader); ok {
		return rows.positions[index]
	}
	if r.Line() == 0 {
		return Position{}
	}
	return Position{Line: r.Line() + int64(index)}
}
