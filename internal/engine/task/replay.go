package task

import (
	"bytes"
	"io"
	"iter"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// longestShown bounds the text of a RecordSummary.
const longestShown = 64 << 10

// replay runs an attempt for `sheaf replay`, and writes what that asks for as a part. This is done in the child, since
// only the job's own program knows how its records are laid out.
func (a *Attempt) replay() (*model.Result, error) {
	request := a.task.Replay
	summary := &model.RecordSummary{}
	switch request.Shows {
	case model.Replay_SHOWS_INPUT:
		a.replaceCode(showPiece, a.showGroups)
	case model.Replay_SHOWS_SUMMARY:
		s := summarizer{summary, a}
		a.replaceCode(s.countPiece, s.countGroups)
	}
	if records := request.Records; records != nil {
		a.selected = &format.Range{Skip: records.From, Take: records.To - records.From}
	}
	produce := a.mapPieces
	if a.Stage().Kind == model.Stage_KIND_REDUCE {
		produce = a.reduce
	}
	return a.writePart(func(text *Output) (err error) {
		switch {
		case request.Shows != model.Replay_SHOWS_UNSPECIFIED:
			err = produce(text)
		case !a.Stage().EndsStep():
			err = a.mapAndShow(text.part)
		case a.Step().WritesRows:
			err = a.showRows(text.part, produce)
		default:
			err = produce(text)
		}
		if err != nil {
			_ = text.part.Close() // What came before a failure helps to explain it.
			return err
		}
		if request.Shows != model.Replay_SHOWS_SUMMARY {
			return nil
		}
		encoded, err := proto.Marshal(summary)
		if err == nil {
			_, err = text.part.Write(encoded)
		}
		return err
	})
}

// showRows writes what produce emits as lines. It makes rows of that as the job does, and a part that it drops, since
// either may be what fails.
func (a *Attempt) showRows(text *format.LineWriter, produce func(*Output) error) error {
	shown := func(out *Output) error {
		out.showRowsIn(text)
		return produce(out)
	}
	if table := format.TableNamed(a.writing().GetFormat()); table != nil && a.Stage().WritesParts {
		return a.writeTable(table, io.Discard, func() io.Writer { return io.Discard }, shown)
	}
	return shown(a.rowOutput(func(row.Row) error { return text.Err() }))
}

// showRowsIn makes an Output that takes rows also write each as a line.
func (o *Output) showRowsIn(text *format.LineWriter) {
	add := o.rows
	o.rows = func(r row.Row) error {
		text.EndLine(row.AppendLine(text.Buffer(), r.Values))
		return add(r)
	}
}

// selectedKeys returns a filter for the merge that passes only the selected range of a reducer's keys.
func (a *Attempt) selectedKeys() func(k []byte) (keep, more bool) {
	layout := a.layout()
	var group []byte
	var started, inside bool
	return func(k []byte) (keep, more bool) {
		if next := layout.group(k); !started || !bytes.Equal(next, group) {
			started = true
			group = append(group[:0], next...)
			inside = a.selected.Advance()
		}
		return inside, inside || !a.selected.Done()
	}
}

func (a *Attempt) replaceCode(mapper func(*Piece, *Output) error, reducer func(*Groups, *Output) error) {
	a.work.Setup, a.work.Flush, a.work.Map, a.work.Reduce = nil, nil, mapper, reducer
}

func showPiece(in *Piece, out *Output) error { return in.Bytes(out.EmitLines) }

func (a *Attempt) showGroups(in *Groups, out *Output) error {
	if a.work.KeyText == nil && !a.work.Fold.Numeric() {
		in.copyLines(out.part)
		return nil
	}
	return in.Each(out, func(key []byte, values iter.Seq[[]byte]) error {
		for value := range values {
			out.Emit(a.keyText(key), value)
		}
		return nil
	})
}

func (a *Attempt) keyText(key []byte) []byte {
	if a.work.KeyText == nil {
		return key
	}
	return a.work.KeyText(key)
}

// mapAndShow runs a map or a sample as in the job, but drops its file, and writes what the mapper emits to text.
func (a *Attempt) mapAndShow(text *format.LineWriter) error {
	a.host = discardingHost{a.host}
	setup := a.work.Setup
	a.work.Setup = func(out *Output) error {
		if out.rows != nil {
			out.showRowsIn(text)
		} else {
			a.showPairsIn(text, out)
		}
		if setup == nil {
			return nil
		}
		return setup(out)
	}
	run := a.mapAndSort
	if a.Stage().Kind == model.Stage_KIND_SAMPLE {
		run = a.sample
	} else if a.Step().Partitions() {
		run = a.mapPartitions
	}
	dropped, err := run()
	a.meter.out.Add(-dropped.GetSize())
	return err
}

func (a *Attempt) showPairsIn(text *format.LineWriter, out *Output) {
	both := &tee{Emitter: out.Emitter, a: a, text: text}
	out.pairs = both
	out.prefixKey = nil
	if _, viaPairs := out.ints.(asText); !viaPairs {
		out.ints = both
	}
}

// A tee passes each pair on, and also writes it as text.
type tee struct {
	Emitter
	a      *Attempt
	text   *format.LineWriter
	digits [20]byte
}

func (t *tee) Add(key, value []byte) {
	t.text.Add(t.a.keyText(key), value)
	t.Emit(key, value)
}

func (t *tee) AddInt(key []byte, n int64) {
	t.text.Add(key, strconv.AppendInt(t.digits[:0], n, 10))
	t.EmitInt(key, n)
}

type discardingHost struct{ child.Host }

func (f discardingHost) Create(bool) (io.WriteCloser, error) { return f, nil }
func (discardingHost) Write(p []byte) (int, error)           { return len(p), nil }
func (discardingHost) Close() error                          { return nil }

// A summarizer runs instead of the user's code. It counts the records, and describes the first of a selected range.
type summarizer struct {
	*model.RecordSummary
	a *Attempt
}

func (s summarizer) atFirst() bool { return s.Records == 0 && s.a.selected != nil }

func (s summarizer) show(text []byte) {
	s.Text = bytes.Clone(text[:min(len(text), longestShown)])
	s.Length = int64(len(text))
}

func (s summarizer) countPiece(in *Piece, _ *Output) error {
	first := s.atFirst()
	if first {
		s.File = in.Path
	}
	err := in.Bytes(func(block []byte) error {
		if !first || in.reader.Line() == 0 {
			return nil
		}
		first = false
		line, _, _ := bytes.Cut(block, []byte{'\n'})
		s.show(line)
		return s.locate(in)
	})
	s.Records += in.reader.Records()
	return err
}

// locate notes where the piece's current batch begins.
func (s summarizer) locate(in *Piece) error {
	if rows, ok := in.reader.(*format.RowReader); ok {
		at, err := rows.PositionInFile(0)
		s.Line = at.Line
		if at.Line == 0 {
			s.Row = at.Row
		}
		return err
	}
	before, err := in.linesBefore()
	s.Line = before + in.reader.Line()
	return err
}

func (s summarizer) countGroups(in *Groups, out *Output) error {
	return in.Each(out, func(key []byte, _ iter.Seq[[]byte]) error {
		if s.atFirst() {
			s.show(s.a.keyText(key))
		}
		s.Records++
		return nil
	})
}
