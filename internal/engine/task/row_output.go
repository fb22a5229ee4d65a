package task

import (
	"cmp"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// EmitRow copies a row to the output. An output that takes lines gets its fields, separated by tabs.
func (o *Output) EmitRow(r row.Row) error {
	if o.rows != nil {
		return o.rows(r)
	}
	o.line = row.AppendLine(o.line[:0], r.Values)
	o.Emit(o.line, nil)
	return o.Err()
}

// EmitRowTo is EmitRow for one of the step's results, which count from 0.
func (o *Output) EmitRowTo(result int, r row.Row) error {
	if result == 0 {
		return o.EmitRow(r)
	}
	for len(o.ofResult) <= result {
		o.ofResult = append(o.ofResult, row.PerColumns[*row.Columns]{})
	}
	r.Columns = o.ofResult[result].Get(r.Columns, func(columns *row.Columns) *row.Columns {
		tagged := *columns
		tagged.Result = result
		return &tagged
	})
	return o.EmitRow(r)
}

// rowOutput returns an Output that passes rows to add. Lines become rows as the step's output columns say.
func (a *Attempt) rowOutput(add func(row.Row) error) *Output {
	o := &Output{rows: add}
	lines := &linesToRows{out: o}
	if columns := a.Step().OutputColumns; columns != nil {
		lines.parser = row.NewLineParser(columns.Names())
		lines.converter = types.NewConverter(columns.Columns)
	}
	o.pairs, o.ints = lines, asText{o}
	return o
}

type linesToRows struct {
	out       *Output
	parser    *row.LineParser
	converter *types.Converter
	line      []byte
}

func (l *linesToRows) Add(key, value []byte) {
	if l.out.rejected == nil {
		l.line = format.AppendPair(l.line[:0], key, value)
		l.out.Reject(Permanent(l.add(l.line)))
	}
}

func (l *linesToRows) add(line []byte) error {
	if l.parser == nil {
		return errNotRows
	}
	r, err := l.parser.Parse(line)
	if err == nil {
		r, err = l.converter.Convert(r)
	}
	if err != nil {
		return err
	}
	return l.out.rows(r)
}

// writeRows has produce emit rows to a writer.
func (a *Attempt) writeRows(to format.TableWriter, produce func(*Output) error) error {
	out := a.rowOutput(func(r row.Row) error {
		progress.Note()
		a.stats.RecordsOut++
		return Permanent(to.Write(r))
	})
	if err := produce(out); err != nil {
		return err
	}
	return Permanent(to.Close())
}

// writeTable writes a part that holds rows or, where Writing.OrLines allows, lines. Those go to what linesTo returns.
func (a *Attempt) writeTable(table format.Table, part io.Writer, linesTo func() io.Writer, produce func(*Output) error) error {
	newTable := func() (format.TableWriter, error) { return a.newTableWriter(table, part) }
	if a.writing().OrLines {
		return a.writeRows(&itemWriter{content: &a.content, newTable: newTable, linesTo: linesTo}, produce)
	}
	w, err := newTable()
	if err != nil {
		return Permanent(err)
	}
	return a.writeRows(w, produce)
}

// newTableWriter gives a part the columns that all of the result's parts have.
func (a *Attempt) newTableWriter(table format.Table, part io.Writer) (format.TableWriter, error) {
	writing := a.writing()
	schema := cmp.Or(writing.Columns, a.learnt)
	w, err := table.NewWriter(part, schema, writing)
	if err != nil || schema == nil {
		return w, err
	}
	return &conformingWriter{w, row.NewSelector(schema.Names()...)}, nil
}

// A conformingWriter gives each row the columns of the part.
type conformingWriter struct {
	format.TableWriter
	selector *row.Selector
}

func (w *conformingWriter) Write(r row.Row) error {
	r, err := w.selector.Select(r)
	if err != nil {
		return err
	}
	return w.TableWriter.Write(r)
}

// partTable returns the format of the stage's parts, or nil if they hold lines. A replay always writes lines.
func (a *Attempt) partTable() (format.Table, error) {
	name := a.writing().GetFormat()
	if name == "" || a.task.Replay != nil {
		return nil, nil
	}
	if table := format.TableNamed(name); table != nil {
		return table, nil
	}
	return nil, model.Problemf(model.Problem_CLASS_PERMANENT, "this program cannot write the format %q", name)
}

// shapeOutput has out select and convert the rows that it is given, as a step's MapOutput or ReduceOutput says. Call the
// result once the last has been emitted.
func (a *Attempt) shapeOutput(out *Output, wanted *model.RowReading) (done func()) {
	add := out.rows
	if wanted == nil || add == nil {
		return func() {}
	}
	shaper := format.NewShaper(wanted)
	out.batches = nil
	out.rows = func(r row.Row) error {
		shaped, err := shaper.Shape(r, nil)
		if err != nil {
			return Permanent(err)
		}
		return add(shaped)
	}
	return func() { a.columnCheck.add(shaper.Searches()...) }
}
