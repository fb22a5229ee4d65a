package format

import (
	"bytes"
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A step leaves its rows for a later one as lines, so that they are cut, sampled and stored as any step's result is.
// Each line is a row's encoding, in which a newline is the escape and then 1, and the escape itself is followed by 0.
// If the step has several results, the line starts with the number of the row's, and a colon.

// escapeByte is rare in rows, since UTF-8 never has it.
const escapeByte = 0xfe

// A StepRowWriter is the TableWriter of a step that is not the last.
type StepRowWriter struct {
	lines   *LineWriter
	codec   *row.Codec
	encoded []byte
	// tags is nil for a step with one result.
	tags [][]byte
}

func resultTags(step *model.Step) (tags [][]byte) {
	if step.Results < 2 {
		return nil
	}
	for result := range step.Results {
		tags = append(tags, fmt.Appendf(nil, "%d:", result))
	}
	return tags
}

// NewStepRowWriter writes the result of step to lines, which Close closes.
func NewStepRowWriter(lines *LineWriter, step *model.Step) *StepRowWriter {
	return &StepRowWriter{lines: lines, codec: row.NewCodec(step.UsualColumns), tags: resultTags(step)}
}

func (w *StepRowWriter) Write(r row.Row) error {
	line := w.lines.Buffer()
	if w.tags != nil {
		line = append(line, w.tags[r.Columns.Result]...)
	}
	start := len(line)
	line = w.codec.Append(line, r)
	if bytes.IndexByte(line[start:], '\n') >= 0 || bytes.IndexByte(line[start:], escapeByte) >= 0 {
		w.encoded = append(w.encoded[:0], line[start:]...)
		line = appendEscaped(line[:start], w.encoded)
	}
	w.lines.EndLine(line)
	return w.lines.Err()
}

func (w *StepRowWriter) Close() error { return w.lines.Close() }

func appendEscaped(dst, encoded []byte) []byte {
	for len(encoded) > 0 {
		line, rest, isCut := bytes.Cut(encoded, newline)
		for {
			i := bytes.IndexByte(line, escapeByte)
			if i < 0 {
				break
			}
			dst = append(append(dst, line[:i+1]...), 0)
			line = line[i+1:]
		}
		dst = append(dst, line...)
		if isCut {
			dst = append(dst, escapeByte, 1)
		}
		encoded = rest
	}
	return dst
}

// unescape works in place.
func unescape(line []byte) []byte {
	i := bytes.IndexByte(line, escapeByte)
	if i < 0 {
		return line
	}
	kept := line[:0]
	for ; i >= 0; i = bytes.IndexByte(line, escapeByte) {
		b := byte(escapeByte)
		if line[i+1] == 1 {
			b = '\n'
		}
		kept = append(append(kept, line[:i]...), b)
		line = line[i+2:]
	}
	return append(kept, line...)
}

// OpenStepRows reads the rows of one result that the step from has left for a later one. Close leaves stream open.
func OpenStepRows(from *model.Step, result int32, wanted *model.RowReading, stream io.Reader, name string) *RowReader {
	rows := &stepRows{lines: NewLineReader(stream, name, Options{}), codec: row.NewCodec(from.UsualColumns)}
	if tags := resultTags(from); tags != nil {
		rows.tag = tags[result]
	}
	reader := newRowReader(&TableFile{File: &model.File{Path: name}, Piece: &model.Piece{}}, rows, wanted, nil)
	reader.needsUTF8 = wanted.NeedsUtf8
	return reader
}

type stepRows struct {
	lines *LineReader
	codec *row.Codec
	tag   []byte
	block []byte
	count int64
}

func (s *stepRows) Next() (_ row.Row, err error) {
	for {
		if len(s.block) == 0 {
			if s.block, err = s.lines.nextBlock(); err != nil {
				return row.Row{}, err
			}
		}
		end := bytes.IndexByte(s.block, '\n')
		line, wanted := bytes.CutPrefix(s.block[:end], s.tag)
		s.block = s.block[end+1:]
		if wanted {
			s.count++
			return s.codec.Decode(unescape(line)), nil
		}
	}
}

func (s *stepRows) Position() Position { return Position{Row: s.count} }
func (s *stepRows) Close() error       { return s.lines.Close() }
