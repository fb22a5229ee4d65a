package jsonl

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A reader returns the rows that start within a piece.
type reader struct {
	file    *format.TableFile
	in      *input
	scanner scanner
	objects *objectReader
	limit   int   // of a row's size
	stop    int64 // a row that starts at this offset or later is another piece's

	byLine     bool // each line is a row; otherwise the text is read as a stream of values
	splittable bool
	state      streamState

	at  format.Position
	err error // ends all reading
	// stored is the latest line.
	stored []byte
	// rowStart is the offset of the latest row, or of its line.
	rowStart int64
	// unfinished says that a last line with no newline has been read.
	unfinished bool
}

func (r *reader) Position() format.Position { return r.at }
func (r *reader) Offset() int64             { return r.rowStart }
func (r *reader) Unfinished() bool          { return r.unfinished }
func (r *reader) Close() error              { return r.in.Close() }

func (r *reader) Next() (next row.Row, err error) {
	switch {
	case r.err != nil:
		return row.Row{}, r.err
	case r.byLine:
		next, err = r.nextLine()
	default:
		next, err = r.nextInStream()
	}
	if err != nil {
		if _, canGoOn := errors.AsType[*format.RowError](err); !canGoOn {
			r.err = err
		}
	}
	return next, err
}

const byteOrderMark = "\xef\xbb\xbf"

func (r *reader) nextLine() (row.Row, error) {
	in, s := r.in, &r.scanner
	for in.lineStart < r.stop && (len(in.pending) > 0 || !in.drained) {
		r.at.Line, r.rowStart = in.line, in.lineStart
		// Only the first line may have lost its indentation already.
		indent := in.offset - in.lineStart
		line, err := in.takeLine(r.limit + len("\r"))
		if err != nil {
			return row.Row{}, err
		}
		if in.line == r.at.Line && in.drained && len(in.pending) == 0 {
			if r.file.Grown {
				break
			}
			r.unfinished = true
		}
		if n := len(line); n > 0 && line[n-1] == '\r' {
			line = line[:n-1]
		}
		if len(line) > r.limit {
			return row.Row{}, r.passLongLine(line)
		}
		r.stored = line
		// Files that have been joined with cat bring their marks along.
		if n := len(byteOrderMark); len(line) >= n && string(line[:n]) == byteOrderMark {
			line = line[n:]
		}
		s.reset(line)
		start := s.skipSpace(0)
		if start == len(line) {
			continue
		}
		end := s.skipSpace(r.scanRow(start))
		if end != failed && end < len(line) {
			end = s.fail(end, "the end of the line")
		}
		if end == failed {
			return row.Row{}, &format.RowError{Cause: s.failure(indent+int64(s.failedAt)+1, "line"), Text: line}
		}
		return r.scannedRow(start, end)
	}
	return row.Row{}, io.EOF
}

// scanRow checks the value that should be a row. It may yet be no object.
func (r *reader) scanRow(i int) int {
	if r.scanner.at(i) == '{' {
		return r.objects.scan(&r.scanner, i, 0)
	}
	return r.scanner.skipValue(i, 0)
}

// scannedRow returns the row that scanRow has accepted.
func (r *reader) scannedRow(start, end int) (row.Row, error) {
	text := r.scanner.text[start:end]
	if text[0] != '{' {
		return row.Row{}, &format.RowError{Cause: fmt.Errorf("a row must be a JSON object, but this is %s", kindOf(text[0])), Text: text}
	}
	found, err := r.objects.row(&r.scanner)
	if err != nil {
		return row.Row{}, &format.RowError{Cause: err, Text: text}
	}
	return found, nil
}

// kindOf names the valid value that starts with a byte.
func kindOf(first byte) string {
	switch first {
	case '[':
		return "an array"
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}

// passLongLine moves past the rest of a line of which takeLine may have returned only the start.
func (r *reader) passLongLine(start []byte) error {
	tooLong := format.TooLong(start, r.limit)
	if r.in.line == r.at.Line {
		if err := r.in.skipLine(r.stop); err != nil {
			return err
		}
		if r.in.line == r.at.Line {
			r.stop = 0 // The line goes on past the end of the piece.
		}
	}
	return tooLong
}

// Stored returns the latest row's line, or nil if rows are not lines.
func (r *reader) Stored() []byte { return r.stored }

func (r *reader) tooLong() error {
	return format.Errorf("%s: the row is longer than --max-record (%d bytes)", r.file.Describe(r.at), r.limit)
}
