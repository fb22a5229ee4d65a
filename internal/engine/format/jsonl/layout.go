package jsonl

import (
	"bytes"
	"math"
	"path"
	"regexp"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// open returns a reader that is at the first row of the file's piece.
func open(file *format.TableFile, objects *objectReader) (*reader, error) {
	piece := file.Piece
	r := &reader{file: file, objects: objects, limit: file.RecordLimit(), stop: piece.Offset + piece.Length}
	var err error
	if piece.Offset == 0 {
		err = r.openAtStart()
	} else {
		err = r.openWithin()
	}
	if err != nil {
		if r.in != nil {
			r.in.Close()
		}
		return nil, err
	}
	return r, nil
}

func (r *reader) openAtStart() error {
	text, err := r.file.Text()
	if err != nil {
		return err
	}
	r.in = newInput(text, text.Start, r.stop)
	// To the other pieces a byte order mark is part of the first line, so that line is ours however short the piece is.
	r.stop = max(r.stop, text.Start+1)
	if r.file.Piece.Length == r.file.Size {
		r.stop = math.MaxInt64 // Decoding may have made the text longer than the file.
	}
	if err := skipHeader(r.in, r.file.HeaderLines); err != nil {
		return err
	}
	r.byLine, err = r.isByLine()
	r.splittable = r.byLine && text.Stored
	return err
}

// openWithin needs no look at the layout, since only JSON Lines are ever cut.
func (r *reader) openWithin() error {
	r.byLine = true
	start, err := r.endOfHeader()
	if err != nil {
		return err
	}
	// The byte before tells whether a line starts there.
	r.at.From = max(start, r.file.Piece.Offset) - 1
	stored, err := r.file.Range(r.at.From, 0)
	if err != nil {
		return err
	}
	r.in = newInput(stored, r.at.From, r.file.Piece.Length)
	err = r.in.skipLine(r.stop)
	if r.in.line == 1 {
		r.stop = 0 // No line starts in this piece.
	}
	return err
}

func (r *reader) endOfHeader() (offset int64, err error) {
	if r.file.HeaderLines == 0 {
		return 0, nil
	}
	stored, err := r.file.Range(0, 0)
	if err != nil {
		return 0, err
	}
	defer stored.Close()
	in := newInput(stored, 0, 0)
	err = skipHeader(in, r.file.HeaderLines)
	return in.offset, err
}

func skipHeader(in *input, lines int64) error {
	for ; lines > 0 && (len(in.pending) > 0 || !in.drained); lines-- {
		if err := in.skipLine(math.MaxInt64); err != nil {
			return err
		}
	}
	return nil
}

// lookAhead is how much white space may hide what follows an array's bracket or the first object.
const lookAhead = 1 << 10

// isByLine tells JSON Lines from a stream by the file's first value, and refuses a file that is no table. It leaves that
// value pending.
func (r *reader) isByLine() (bool, error) {
	in, s := r.in, &r.scanner
	if err := in.skipSpace(); err != nil || len(in.pending) == 0 {
		return true, err
	}
	r.at.Line = in.line
	if in.pending[0] == '{' {
		return r.isFirstObjectALine()
	}
	if err := r.readAhead(lookAhead); err != nil {
		return false, err
	}
	first, second := s.at(0), s.at(s.skipSpace(1))
	switch {
	case first == '[' && (second == '{' || second == ']' || second == 0):
		return false, nil
	case r.isCalledLines():
		return true, nil // Its first line is a bad row like any other.
	case first == '[':
		return false, r.refuse("it is an array of values that are not objects: make an object of each, as with `jq -c '.[] | {value: .}'`")
	}
	return false, r.refuse("it does not start with an object or an array of objects: " +
		"drop any lines above the JSON with --header-lines, or name another format with --input-format")
}

// readAhead gives the scanner at least n pending bytes, or all that are left.
func (r *reader) readAhead(n int) error {
	for len(r.in.pending) < n && !r.in.drained {
		if err := r.in.fill(n); err != nil {
			return err
		}
	}
	r.scanner.reset(r.in.pending)
	return nil
}

// startsIndented matches the start of what jq or Python prints when it indents, which leaves an empty object on one line.
var startsIndented = regexp.MustCompile(`^(\{\}\s*)*\{[ \t\r]*\n`)

func (r *reader) isFirstObjectALine() (bool, error) {
	s := &r.scanner
	checker := newObjectReader(newSelection(nil))
	end, err := r.scanPending(func(i int) int { return checker.scan(s, i, 0) })
	switch {
	case err != nil:
		return false, err
	case end > r.limit && r.isCalledLines():
		return false, r.tooLong()
	case end > r.limit:
		return false, format.Errorf("%v: if it only wraps the rows, take them out, as with `jq -c '.data[]'`", r.tooLong())
	}
	if err := r.readAhead(max(end, 0) + lookAhead); err != nil {
		return false, err
	}
	// However much happens to be pending, the same bytes must decide.
	s.reset(s.text[:min(len(s.text), max(end, 0)+lookAhead)])
	isIndented := startsIndented.Match(s.text[:min(len(s.text), lookAhead)])
	if end == failed {
		return !isIndented, nil
	}
	next := s.skipSpace(end)
	if next == len(s.text) && !r.isCalledLines() {
		if err := r.refuseWrapper(); err != nil {
			return false, err
		}
	}
	spansLines := bytes.IndexByte(s.text[:end], '\n') >= 0
	sharesLine := s.at(next) == '{' && bytes.IndexByte(s.text[end:next], '\n') < 0
	return !isIndented && !spansLines && !sharesLine, nil
}

// isCalledLines reports whether the user, or the file's name, says that the file is JSON Lines, and not just any JSON.
func (r *reader) isCalledLines() bool {
	name := strings.ToLower(path.Base(r.file.Path))
	return r.file.Reading.GetInputFormat() != "" || strings.Contains(name, ".jsonl") || strings.Contains(name, ".ndjson")
}

// refuseWrapper looks at a file's only object. That is one row, as in a directory with a file for each record, unless it
// looks like a wrapper around the rows: it has an array of objects, or nothing but arrays and objects.
func (r *reader) refuseWrapper() error {
	const otherwise = "or read the object as one row with --input-format jsonl"
	s := &r.scanner
	var nested []string
	hasScalar := false
	for i, more := s.firstItem(0, '}'); more; i, more = s.nextItem(s.skipValue(i, 0), '}') {
		var name []byte
		name, i = s.name(i)
		switch first := s.at(i); {
		case first == '[' && s.at(s.skipSpace(i+1)) == '{':
			return r.refuse("it is one object, with an array of objects in " + row.ListNames([]string{string(name)}) +
				": take the rows out with `jq -c '" + jqPath(name) + "[]'`, " + otherwise)
		case first == '[' || first == '{':
			nested = append(nested, string(name))
		default:
			hasScalar = true
		}
	}
	if hasScalar || len(nested) == 0 {
		return nil
	}
	return r.refuse("it is one object, which only wraps " + row.ListNames(nested) + ": write an object for each row, as with jq, " + otherwise)
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w{0,40}$`)

// jqPath leaves out a name that would need quoting, since users paste the command into a shell.
func jqPath(name []byte) string {
	if plainName.Match(name) {
		return "." + string(name)
	}
	return `.["NAME"]`
}

func (r *reader) refuse(why string) error {
	return format.Errorf("%s is not a table: %s", r.file.Path, why)
}
