package jsonl

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A writer writes each row as a line, with the row's own columns.
type writer struct {
	part     io.Writer
	buf      []byte
	prefixes row.PerColumns[[]string]
}

// prefixesOf returns what comes before each column's value.
func prefixesOf(columns *row.Columns) []string {
	prefixes := make([]string, len(columns.Names))
	for i, name := range columns.Names {
		prefixes[i] = string(row.AppendJSON(nil, row.TextValue([]byte(name)))) + ":"
		if i > 0 {
			prefixes[i] = "," + prefixes[i]
		}
	}
	return prefixes
}

func (w *writer) Write(r row.Row) error {
	buf := append(w.buf, '{')
	for i, prefix := range w.prefixes.Get(r.Columns, prefixesOf) {
		buf = row.AppendJSON(append(buf, prefix...), r.Values[i])
	}
	buf = append(buf, '}', '\n')
	// Halves of surrogate pairs are escapes by now, so one check covers every name and value, at any depth.
	if !utf8.Valid(buf[len(w.buf):]) {
		return notUTF8(r)
	}
	w.buf = buf
	if len(buf) < blockSize {
		return nil
	}
	return w.flush()
}

func notUTF8(r row.Row) error {
	const why = "is not UTF-8, which JSON must be: name a CSV file's encoding with --encoding, or convert the input with iconv"
	for i, value := range r.Values {
		if !row.ValidText(row.AppendText(nil, value)) {
			return fmt.Errorf("%s in the column %q %s", value, r.Columns.Names[i], why)
		}
	}
	return fmt.Errorf("the name of one of the columns %s %s", row.ListNames(r.Columns.Names), why)
}

func (w *writer) flush() error {
	_, err := w.part.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}

func (w *writer) Close() error {
	if len(w.buf) == 0 {
		return nil
	}
	return w.flush()
}
