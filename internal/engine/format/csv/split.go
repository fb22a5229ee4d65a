package csv

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

const (
	// The window before a piece starts at firstWindow, and grows so fast that little of it is read twice.
	firstWindow  = 4 << 10
	windowGrowth = 16
	// sampleWindow is as far as a sample reads back, since it has many small pieces.
	sampleWindow = 1 << 20
)

// A state is all that the scanner must know of the text before some byte, to tell where rows end.
type state uint8

const (
	// mayOpen is at the start of a cell, or just after a closing quote. A quote here leads into quotes.
	mayOpen state = iota
	unquoted
	quoted
)

func (s state) after(b, delimiter byte) state {
	switch {
	case s == quoted && b == quote:
		return mayOpen
	case s == quoted, s == mayOpen && b == quote:
		return quoted
	case b == delimiter || b == '\n':
		return mayOpen
	}
	return unquoted
}

// A run follows the text from one of the states.
type run struct {
	state state
	// rowSize is how many bytes it has seen of the row that it is in.
	rowSize int64
}

// advance is state.after for each byte of text, but skips from quote to quote.
func (r *run) advance(text []byte, delimiter byte) {
	for len(text) > 0 {
		n := bytes.IndexByte(text, quote)
		switch {
		case n < 0:
			n = len(text)
		case n == 0:
			n = 1
		}
		r.pass(text[:n], delimiter)
		text = text[n:]
	}
}

// pass advances over one quote, or over text that has none.
func (r *run) pass(text []byte, delimiter byte) {
	r.rowSize += int64(len(text))
	if r.state != quoted {
		if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
			r.rowSize = int64(len(text) - end - 1)
		}
	}
	r.state = r.state.after(text[len(text)-1], delimiter)
}

// seek moves from the header to the first row that starts at or after an offset.
func (r *reader) seek(offset int64) error {
	if !r.splittable {
		return format.Errorf("%s cannot be read from offset %d: it has changed since it was cut into pieces", r.file.Path, offset)
	}
	if err := r.closeStream(); err != nil {
		return err
	}
	// The byte before the piece tells whether a row starts at its first byte.
	offset--
	states, err := r.statesAt(offset, r.file.Piece.Sampled)
	if err != nil {
		return err
	}
	r.assumed = len(states) > 1
	stream, err := r.file.Range(offset, 0)
	if err != nil {
		return err
	}
	r.stream = stream
	r.buffer = buffer{text: stream, held: r.block[:0], base: offset, stop: r.stop, limit: r.limit}
	if err := r.finishRow(states); err != nil {
		return err
	}
	r.from = r.offset()
	r.restart(place{r.from, 1}, r.delimiter)
	r.record = record{}
	return nil
}

// finishRow passes the end of an earlier piece's row. It gives up at the end of this piece.
// With no state the row is too long, and so ends with its line, or else fails the piece that it starts in.
func (r *reader) finishRow(states []state) error {
	s := unquoted
	if len(states) > 0 {
		s = states[0]
	}
	for r.offset() < r.stop {
		next, err := r.peek(1)
		if len(next) == 0 {
			return err
		}
		for _, b := range r.rest() {
			r.at++
			if b == '\n' && (s != quoted || len(states) == 0) {
				return nil
			}
			s = s.after(b, r.delimiter[0])
		}
	}
	return nil
}

// statesAt returns the state at an offset, or none within a row that is too long. For a sample it may return several,
// if the text before the offset has no quotes to tell by. The first is then the one outside quotes.
func (r *reader) statesAt(offset int64, forSample bool) ([]state, error) {
	// A row of which more than this has been seen is too long, even if the last byte is the CR of a CRLF.
	longest := int64(r.limit) + 1
	for window := min(firstWindow, longest+1); ; window = widen(window, longest+1) {
		from := max(offset-window, r.firstRow)
		runs := []run{{state: mayOpen}, {state: unquoted}, {state: quoted}}
		if from == r.firstRow {
			runs = runs[:1]
		}
		hasQuotes, err := r.follow(runs, from, offset)
		if err != nil {
			return nil, err
		}
		var states []state
		for _, run := range runs {
			if run.rowSize <= longest && !slices.Contains(states, run.state) {
				states = append(states, run.state)
			}
		}
		if len(states) <= 1 || forSample && !hasQuotes && window >= sampleWindow {
			return states, nil
		}
	}
}

// widen stops once at the size that is enough for text with no quotes.
func widen(window, enough int64) int64 {
	if window < enough {
		return min(window*windowGrowth, enough)
	}
	return window * 2
}

// follow advances each run from one offset to another.
func (r *reader) follow(runs []run, from, to int64) (hasQuotes bool, err error) {
	if from == to {
		return false, nil
	}
	stream, err := r.file.Range(from, to-from)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	for ; from < to; from += blockSize {
		text := r.block[:min(to-from, blockSize)]
		if _, err := io.ReadFull(stream, text); err != nil {
			return false, err
		}
		if bytes.IndexByte(text, quote) >= 0 {
			hasQuotes = true
			for i := range runs {
				runs[i].advance(text, r.delimiter[0])
			}
			continue
		}
		for i := range runs {
			runs[i].pass(text, r.delimiter[0])
		}
	}
	return hasQuotes, nil
}

// unlessMisplaced returns the error of a row, unless a sample has wrongly assumed that it starts outside quotes.
// What it took for rows is then the inside of one huge cell, and the piece ends.
func (r *reader) unlessMisplaced(rowErr error) error {
	if !r.assumed || errors.Is(rowErr, io.EOF) {
		return rowErr
	}
	r.assumed = false
	// The error may borrow this reader's block.
	checker := reader{file: r.file, layout: r.layout}
	checker.scanner = scanner{buffer: buffer{limit: r.limit}, memory: new(memory), delimiter: r.delimiter}
	states, err := checker.statesAt(r.file.Piece.Offset-1, false)
	switch {
	case err != nil:
		return err
	case len(states) == 0 || states[0] == quoted:
		r.stop, r.atLongRow = 0, false
		return io.EOF
	}
	return rowErr
}
