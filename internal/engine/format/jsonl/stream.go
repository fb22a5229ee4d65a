package jsonl

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A stream is objects, and arrays of objects, one after another, with no regard for lines. Only one row of it is in
// memory at a time. Nothing tells where the next row starts after invalid JSON, so that ends the reading.

// A streamState says what the reader has just passed.
type streamState int

const (
	outsideArray streamState = iota
	afterBracket
	afterElement
	afterComma
)

func (r *reader) nextInStream() (row.Row, error) {
	in := r.in
	if err := r.findRow(); err != nil {
		return row.Row{}, err
	}
	r.at.Row++
	r.at.Line, r.rowStart = in.line, in.offset
	if in.column() > longIndent {
		r.at.Line = 0 // A whole array is often one line, and then only the row's number tells where it is.
	}
	end, err := r.scanPending(r.scanRow)
	switch {
	case err != nil:
		return row.Row{}, err
	case end > r.limit:
		return row.Row{}, r.tooLong()
	case end == failed:
		return row.Row{}, r.streamFailure()
	}
	in.advance(end)
	if r.state != outsideArray {
		r.state = afterElement
	}
	return r.scannedRow(0, end)
}

// longIndent is the last column at which a row is taken to be the first on its line.
const longIndent = 16

// findRow moves past white space, and the brackets and commas of arrays.
func (r *reader) findRow() error {
	in, s := r.in, &r.scanner
	for {
		if err := in.skipSpace(); err != nil {
			return err
		}
		s.reset(in.pending)
		switch next := s.at(0); {
		case in.offset >= r.stop, r.state == outsideArray && len(in.pending) == 0:
			return io.EOF
		case r.state == outsideArray && next == '[':
			r.state = afterBracket
		case (r.state == afterBracket || r.state == afterElement) && next == ']':
			r.state = outsideArray
		case r.state == afterElement && next == ',':
			r.state = afterComma
		case r.state == afterElement:
			s.fail(0, `"," or "]"`)
			return r.streamFailure()
		default:
			return nil
		}
		in.advance(1)
	}
}

// scanPending scans the value that is next in the input, and reads more for as long as that may change the result.
// It returns what scan does or, for a value that is too long, some index past the limit.
func (r *reader) scanPending(scan func(i int) int) (end int, err error) {
	in, s := r.in, &r.scanner
	for {
		s.reset(in.pending)
		end = scan(0)
		reached := end
		if end == failed {
			reached = s.failedAt
		}
		if reached > r.limit {
			return reached, nil
		}
		if reached < len(in.pending) || in.drained {
			return end, nil
		}
		if err := in.fill(r.limit); err != nil {
			return 0, err
		}
	}
}

func (r *reader) streamFailure() error {
	r.in.advance(r.scanner.failedAt)
	return format.Errorf("%s: %v", r.file.Describe(format.Position{Line: r.in.line}), r.scanner.failure(r.in.column(), "file"))
}
