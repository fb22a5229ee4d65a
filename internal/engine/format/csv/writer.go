package csv

import (
	"bytes"
	"io"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

const flushSize = 64 << 10

// A writer writes a header and rows. It quotes a cell only if it would not otherwise be read back as it is.
type writer struct {
	part      io.Writer
	delimiter string
	// needsQuotes is 1 for each byte that an unquoted cell cannot hold.
	needsQuotes [256]byte
	out         []byte
	scratch     []byte
}

func newWriter(part io.Writer, names []string, delimiter string) *writer {
	w := &writer{part: part, delimiter: delimiter}
	if len(names) == 0 {
		return w
	}
	// A reader tells the delimiter from the header and, if that has one column, from the rows.
	w.quoteCellsWith(usualDelimiters)
	header := make([]row.Value, len(names))
	for i, name := range names {
		if strings.HasPrefix(name, " ") {
			w.needsQuotes[' '] = 1 // A reader would take such a space for part of the delimiter.
		}
		header[i] = row.TextValue([]byte(name))
	}
	w.appendRow(header, strings.HasPrefix(names[0], "\ufeff"))
	if len(names) > 1 {
		w.quoteCellsWith(delimiter)
	}
	return w
}

func (w *writer) quoteCellsWith(delimiters string) {
	w.needsQuotes = [256]byte{quote: 1, '\r': 1, '\n': 1}
	for _, b := range []byte(delimiters) {
		w.needsQuotes[b] = 1
	}
}

func (w *writer) Write(r row.Row) error {
	if len(r.Values) == 0 {
		return format.Errorf("a row with no columns cannot be written as CSV or TSV: give --format jsonl")
	}
	start := len(w.out)
	w.appendRow(r.Values, false)
	if isBlank(w.out[start:len(w.out)-1], w.delimiter) {
		// A reader would take it for a spreadsheet's empty row.
		w.out = w.out[:start]
		w.appendRow(r.Values, true)
	}
	if len(w.out) < flushSize {
		return nil
	}
	return w.flush()
}

func (w *writer) appendRow(values []row.Value, quoteFirst bool) {
	out := w.out
	for i, v := range values {
		text := w.textOf(v)
		if w.hasSpecialByte(text) || len(text) == 0 && isEmptyText(v) || quoteFirst && i == 0 {
			out = appendQuoted(out, text)
		} else {
			out = append(out, text...)
		}
		out = append(out, w.delimiter[0])
	}
	out[len(out)-1] = '\n'
	w.out = out
}

// textOf returns text that lasts until the next call.
func (w *writer) textOf(v row.Value) []byte {
	switch {
	case v.IsCell():
		return v.Bytes()
	case v.Kind() == row.Text:
		w.scratch = row.AppendWithoutSurrogates(w.scratch[:0], v.Bytes())
	default:
		w.scratch = row.AppendText(w.scratch[:0], v)
	}
	return w.scratch
}

// isEmptyText reports whether a value with no text must be told from null.
func isEmptyText(v row.Value) bool { return !v.IsBlank() || v.IsQuotedEmptyCell() }

func (w *writer) hasSpecialByte(text []byte) bool {
	var found byte
	is := &w.needsQuotes
	for ; len(text) >= 4; text = text[4:] {
		found |= is[text[0]] | is[text[1]] | is[text[2]] | is[text[3]]
	}
	for _, b := range text {
		found |= is[b]
	}
	return found != 0
}

func appendQuoted(out, text []byte) []byte {
	out = append(out, quote)
	for {
		i := bytes.IndexByte(text, quote)
		if i < 0 {
			return append(append(out, text...), quote)
		}
		out = append(append(out, text[:i+1]...), quote)
		text = text[i+1:]
	}
}

func (w *writer) flush() error {
	_, err := w.part.Write(w.out)
	w.out = w.out[:0]
	return err
}

func (w *writer) Close() error {
	if len(w.out) == 0 {
		return nil
	}
	return w.flush()
}
