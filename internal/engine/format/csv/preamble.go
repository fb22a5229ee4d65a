package csv

import (
	"bytes"
	"regexp"
)

// A preamble is what comes before the first row that could be the header.
type preamble struct {
	// delimiter is the one that a line such as `sep=;` names.
	delimiter string
	// lastDropped is the start of the last line that --header-lines dropped.
	lastDropped []byte
}

// sepLine is the line with which a file tells Excel its delimiter. A spreadsheet may pad it with more of them.
var sepLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n\pL\pN])"?[,;\t ]*(?:[\r\n]|$)`)

// readPreamble learns how lines end, and passes --header-lines, empty lines and a sep= line.
func (r *reader) readPreamble() (p preamble, err error) {
	const headSize = 16 << 10
	head, err := r.peek(headSize)
	if err != nil {
		return p, err
	}
	r.endsAtCR = endsLinesWithCR(head)
	for left := r.file.HeaderLines; ; left-- {
		head, err = r.peek(overshoot)
		if len(head) == 0 {
			return p, err
		}
		switch {
		case left > 0:
			p.lastDropped = append(p.lastDropped[:0], head[:r.lineSize(head)]...)
		case len(bytes.Trim(head[:r.lineSize(head)], "\r\n")) == 0:
		case p.delimiter == "" && sepLine.Match(head):
			p.delimiter = string(sepLine.FindSubmatch(head)[1])
		default:
			return p, nil
		}
		if err := r.skipLine(); err != nil {
			return p, err
		}
	}
}

// endsLinesWithCR reports whether the first line ends with a CR alone, as on an old Mac.
func endsLinesWithCR(head []byte) bool {
	inQuotes := false
	for i, b := range head {
		switch {
		case b == quote:
			inQuotes = !inQuotes
		case inQuotes:
		case b == '\n':
			return false
		case b == '\r':
			after := bytes.TrimLeft(head[i:], "\r")
			return len(after) > 0 && after[0] != '\n'
		}
	}
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
}

func (r *reader) lineEnd(text []byte) int {
	if r.endsAtCR {
		return bytes.IndexAny(text, "\r\n")
	}
	return bytes.IndexByte(text, '\n')
}

// lineSize is the size of the first line of text, with its ending.
func (r *reader) lineSize(text []byte) int {
	if end := r.lineEnd(text); end >= 0 {
		return end + 1
	}
	return len(text)
}

// skipLine passes a line of any length, in which quotes mean nothing.
func (r *reader) skipLine() error {
	for {
		if next, err := r.peek(1); len(next) == 0 {
			return err
		}
		if end := r.lineEnd(r.rest()); end >= 0 {
			r.at += end + 1
			r.line++
			return nil
		}
		r.at = len(r.held)
	}
}
