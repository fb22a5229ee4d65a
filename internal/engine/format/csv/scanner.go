package csv

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

const quote = '"'

// These errors leave the end of a row unknown, so the scanner cannot go on by itself.
var (
	errUnclosed = errors.New("a quote opens a cell on this line, and never closes")
	errTooLong  = errors.New("the row is too long")
)

// A scanner cuts text into rows and cells. It knows nothing of headers.
type scanner struct {
	buffer
	*memory
	delimiter string
	// endsAtCR says that a lone CR ends a row too.
	endsAtCR bool
	// grown is model.File.Grown, and unfinished says that a last row with no line ending has been scanned.
	grown, unfinished bool
	// line is the number of the next row's first line.
	line int64

	set markSet
	// unseen holds the marks that come after the last row, up to the index marked.
	unseen []int
	marked int

	record
	unescaped []byte
}

// memory is what one file's scanner leaves to the next, so that small files are cheap.
type memory struct {
	block [blockSize]byte
	marks markList
	// starts holds the index of each cell of the last row, and then that which one more cell would have.
	// Cells that it has no room for are only counted.
	starts [row.MaxColumns + 1]int
}

var memories = sync.Pool{New: func() any { return new(memory) }}

// A record describes the row that was scanned last.
type record struct {
	// end is the index of its line ending.
	end       int
	cells     int
	firstLine int64
	// hasEscapes says that some quote is written twice.
	hasEscapes bool
	// inQuotes says that the scan ended within a quoted cell, which opened on quoteLine.
	inQuotes  bool
	quoteLine int64
	// junkLine is the first line on which text follows a closing quote, or 0.
	junkLine int64
}

// A place is the start of a line.
type place struct{ offset, line int64 }

func (s *scanner) place() place { return place{s.offset(), s.line} }

// restart makes the next scan begin at a place that is still held, with this delimiter.
func (s *scanner) restart(from place, delimiter string) {
	s.at = int(from.offset - s.base)
	s.line = from.line
	s.delimiter = delimiter
	s.set = markSet{delimiter[0], quote, '\n', '\n'}
	if s.endsAtCR {
		s.set[3] = '\r'
	}
	s.unseen, s.marked = nil, s.at
}

// scan moves to the next row, which may be blank, or returns io.EOF.
func (s *scanner) scan() error {
	for {
		next, whole := s.scanHeld()
		switch {
		case s.end-s.at > s.limit && s.isTooLong():
			return errTooLong
		case whole:
		case !s.drained:
			if err := s.fill(); err != nil {
				return err
			}
			s.unseen, s.marked = nil, s.at
			continue
		case s.at == len(s.held) || s.grown:
			return io.EOF
		case s.inQuotes:
			return errUnclosed
		default:
			s.unfinished = true
		}
		s.endRow(next)
		return nil
	}
}

// endRow moves past the row that scanHeld has gone through.
func (s *scanner) endRow(next rowEnd) {
	// A program that adds CR to a CRLF, as Python may on Windows, leaves more than one.
	for s.end > s.at && s.held[s.end-1] == '\r' {
		s.end--
	}
	if s.cells < len(s.starts) {
		s.starts[s.cells] = s.end + len(s.delimiter)
	}
	s.at, s.line = next.index, next.line
}

// isTooLong does not count the CR of a CRLF.
func (s *scanner) isTooLong() bool { return s.end-s.at > s.limit+1 || s.held[s.end-1] != '\r' }

type rowEnd struct {
	index int
	line  int64
}

// scanHeld goes through the marks of the next row, and reports whether its line ending is held.
func (s *scanner) scanHeld() (next rowEnd, whole bool) {
	held, starts := s.held, &s.starts
	delimiter, width := s.delimiter[0], len(s.delimiter)
	s.record = record{firstLine: s.line}
	line, cells := s.line, 1
	starts[0] = s.at
	// opening is the only index at which a quote can open a cell, or open it again after a closing quote.
	opening := s.at
	for marks := s.unseen; ; marks = s.moreMarks() {
		for i, at := range marks {
			switch b := held[at]; {
			case b == delimiter:
				if s.inQuotes || width > 1 && !s.isDelimiterAt(at) {
					continue
				}
				opening = at + width
				if uint(cells) < uint(len(starts)) {
					starts[cells] = opening
				}
				cells++
			case b == quote && s.inQuotes:
				s.inQuotes = false
				opening = at + 1
				s.checkAfterQuote(opening, line)
			case b == quote:
				s.inQuotes = at == opening
				if s.inQuotes && (at == starts[0] || held[at-1] != quote) {
					s.quoteLine = line
				}
			case s.inQuotes:
				line++
			default:
				s.end, s.cells = at, cells
				s.unseen = marks[i+1:]
				return rowEnd{at + 1, line + 1}, true
			}
		}
		if s.marked == len(held) {
			s.end, s.cells = len(held), cells
			s.unseen = nil
			return rowEnd{len(held), line}, false
		}
	}
}

func (s *scanner) moreMarks() []int {
	var count int
	s.marked, count = findMarks(&s.marks, &s.set, s.held, s.marked)
	return s.marks[:count]
}

func (s *scanner) isDelimiterAt(at int) bool {
	end := at + len(s.delimiter)
	return end <= len(s.held) && string(s.held[at:end]) == s.delimiter
}

// checkAfterQuote looks at what follows a quote within a quoted cell.
func (s *scanner) checkAfterQuote(at int, line int64) {
	if at < len(s.held) && s.held[at] == quote {
		s.hasEscapes = true
		return
	}
	if s.junkLine == 0 && !s.isDelimiterAt(at) && !s.isLineEndAt(at) {
		s.junkLine = line
	}
}

func (s *scanner) isLineEndAt(at int) bool {
	for ; at < len(s.held) && s.held[at] == '\r'; at++ {
		if s.endsAtCR {
			return true
		}
	}
	return at == len(s.held) || s.held[at] == '\n'
}

// stored returns the last row as it is written.
func (s *scanner) stored() []byte { return s.held[s.starts[0]:s.end] }

// storedCell returns a cell of the last row as it is written.
func (s *scanner) storedCell(i int) []byte {
	return s.held[s.starts[i] : s.starts[i+1]-len(s.delimiter)]
}

// cell returns the text of a cell of the last row, which must have no junk. It may add to s.unescaped.
func (s *scanner) cell(i int) []byte {
	text := s.storedCell(i)
	if len(text) == 0 || text[0] != quote {
		return text
	}
	return s.unquote(text)
}

func (s *scanner) unquote(text []byte) []byte {
	text = text[1 : len(text)-1]
	if !s.hasEscapes {
		return text
	}
	start := len(s.unescaped)
	for {
		i := bytes.IndexByte(text, quote)
		if i < 0 {
			s.unescaped = append(s.unescaped, text...)
			return s.unescaped[start:]
		}
		s.unescaped = append(s.unescaped, text[:i+1]...)
		text = text[i+2:]
	}
}

// isBlank reports whether a row has only delimiters and blanks, as a spreadsheet's empty row does.
func isBlank(stored []byte, delimiter string) bool {
	for len(stored) > 0 {
		switch b := stored[0]; {
		case b == ' ' || b == '\t':
			stored = stored[1:]
		case b == delimiter[0] && bytes.HasPrefix(stored, []byte(delimiter)):
			stored = stored[len(delimiter):]
		default:
			return false
		}
	}
	return true
}
