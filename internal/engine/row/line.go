package row

import (
	"bytes"
	"fmt"
	"slices"
)

// A command reads and writes a row as a line of tab-separated fields, in which \t, \n, \r and \\ are escapes.

// escapeOf holds the letter of each byte that is escaped, and byteOf is its inverse.
var (
	escapeOf = [256]byte{'\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}
	byteOf   = [256]byte{'t': '\t', 'n': '\n', 'r': '\r', '\\': '\\'}
)

// AppendLine appends values as a command reads them, without the newline.
func AppendLine(dst []byte, values []Value) []byte {
	for i, v := range values {
		if i > 0 {
			dst = append(dst, '\t')
		}
		start := len(dst)
		dst = escapeFrom(AppendText(dst, v), start)
	}
	return dst
}

// escapeFrom escapes line[start:] in place, from the end backwards.
func escapeFrom(line []byte, start int) []byte {
	escapes := 0
	for _, b := range line[start:] {
		if escapeOf[b] != 0 {
			escapes++
		}
	}
	from := len(line) - 1
	line = slices.Grow(line, escapes)[:len(line)+escapes]
	for to := len(line) - 1; to > from; from-- {
		if letter := escapeOf[line[from]]; letter != 0 {
			line[to-1], line[to] = '\\', letter
			to -= 2
		} else {
			line[to] = line[from]
			to--
		}
	}
	return line
}

// A LineParser turns the lines that a command writes into rows of cells.
type LineParser struct {
	row       Row
	unescaped []byte
}

// NewLineParser returns a parser of lines that have these fields.
func NewLineParser(names []string) *LineParser {
	return &LineParser{row: Row{NewColumns(names...), make([]Value, len(names))}}
}

// Parse returns a row that borrows line, and lasts until the next call. A backslash that starts no escape is kept.
func (p *LineParser) Parse(line []byte) (Row, error) {
	if count := bytes.Count(line, []byte{'\t'}) + 1; count != len(p.row.Values) {
		return Row{}, fmt.Errorf("--output-columns names %d fields, and the line %s has %d: fields are separated by tabs",
			len(p.row.Values), TextValue(line), count)
	}
	p.unescaped = p.unescaped[:0]
	for i := range p.row.Values {
		var field []byte
		field, line, _ = bytes.Cut(line, []byte{'\t'})
		if bytes.IndexByte(field, '\\') >= 0 {
			field = p.unescape(field)
		}
		p.row.Values[i] = Cell(field, false)
	}
	return p.row, nil
}

func (p *LineParser) unescape(field []byte) []byte {
	start := len(p.unescaped)
	for i := 0; i < len(field); i++ {
		b := field[i]
		if b == '\\' && i+1 < len(field) && byteOf[field[i+1]] != 0 {
			i++
			b = byteOf[field[i]]
		}
		p.unescaped = append(p.unescaped, b)
	}
	return p.unescaped[start:]
}
