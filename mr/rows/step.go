// Package rows lets a step of an [mr.Job] read and emit the rows of tables: CSV, TSV, JSON Lines and Parquet.
//
// An [Input] gives a step's map rows in place of lines, and an [Output] lets it emit rows in place of pairs. A step may
// have either or both, beside steps that have neither:
//
//	mr.Step{
//		Input: rows.Input{Columns: []string{"region", "price", "quantity"}, Map: addRevenue},
//		Output: rows.Output{Key: "region", Aggregate: "count,sum(revenue)"},
//	}
//
// [Row.Get] returns a [Value], whose methods convert it. [Emit] makes a new row, and [Row.Emit] passes one on.
//
// Rows and values are borrowed like records: they last until the function returns, or in a Reduce until the next row is
// taken. The key lasts until Reduce returns. To keep a value for longer, use [Value.Clone].
//
// Importing this package links all the formats into the job's binary.
package rows

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // A job on rows reads and writes its own files.

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/internal/bridge"
)

// Input, as [mr.Step.Input], makes a step read rows: those of the job's files, or those that the step before emits.
type Input struct {
	isInput //nolint:unused // It gives the type its methods.

	// Columns names the columns that Map uses, and only those are read. "a.b" may be a field of a nested column.
	// A column that the input lacks altogether is refused, or fails the job if only reading can show that.
	// With no Columns, each row has all of its own, or those that --columns names.
	Columns []string
	// AllColumns keeps the columns that Columns does not name, for a Map that passes rows on.
	AllColumns bool
	// Map is called for each row of a task's input, in order. It emits rows if the step has an [Output], and otherwise
	// pairs. Nil passes each row on: as it is, or without an Output as a line of tab-separated fields.
	Map func(t *mr.Task, r Row) error
}

// Output, as [mr.Step.Output], makes a step emit rows. A step that has no Map of either kind also reads rows.
//
// The zero Output leaves the rows in the order in which they were emitted. With any field set they are grouped, and then
// sorted or else given to one of Aggregate, Top and Reduce. The first four fields are written like the flags of the same
// names, which replace them in the job's last step unless it has a Reduce. A column that they name and that no emitted
// row has fails the job.
type Output struct {
	isOutput //nolint:unused // It gives the type its methods.

	// Key lists the columns that group the rows, such as "region,product". Without one, all rows are one group.
	// Values compare by their kind, and nulls come last. After a name, ":n" reads text as numbers, and ":r" reverses.
	Key string
	// ThenBy lists the columns that order the rows of one key, such as "amount:nr". Ties keep input order.
	ThenBy string
	// Aggregate makes one row of each key's, as in "count,revenue=sum(amount)". It combines in the map.
	Aggregate string
	// Top keeps so many of each key's first rows.
	Top int
	// Reduce is called once for each key, in order, and emits rows. The key has the columns of Key. Its rows are streamed,
	// so they may be larger than memory, and each is seen only once. It need not read them all.
	Reduce func(t *mr.Task, key Row, group iter.Seq[Row]) error
}

// Embedding these is the only way to have their unexported methods.
//
//nolint:unused // The linter does not see that.
type (
	isInput  = mr.Input
	isOutput = mr.Output
)

func init() { bridge.NewRowStep = newRowStep }

// A step is an mr.Step's Input and Output. Either may be nil.
type step struct {
	input  *Input
	output *Output
}

func newRowStep(from any) (*bridge.RowStep, error) {
	given := from.(mr.Step)
	s := step{input: pointerTo[Input](given.Input), output: pointerTo[Output](given.Output)}
	switch {
	case given.Input != nil && s.input == nil:
		return nil, errors.New("Step.Input is not a rows.Input")
	case given.Output != nil && s.output == nil:
		return nil, errors.New("Step.Output is not a rows.Output")
	case s.input == nil && given.Map == nil:
		s.input = &Input{}
	}
	shape := &model.StepShape{}
	if err := s.input.addTo(shape); err != nil {
		return nil, err
	}
	if err := s.output.addTo(shape); err != nil {
		return nil, err
	}
	return &bridge.RowStep{Shape: shape, Bind: s.bind}, nil
}

// pointerTo takes a T or a *T, and returns nil for anything else.
func pointerTo[T any](given any) *T {
	if value, ok := given.(T); ok {
		return &value
	}
	pointer, _ := given.(*T)
	return pointer
}

func (in *Input) addTo(shape *model.StepShape) error {
	if in == nil {
		return nil
	}
	for i, name := range in.Columns {
		if slices.Contains(in.Columns[:i], name) {
			return fmt.Errorf("Input.Columns lists %q twice", name)
		}
	}
	shape.ReadsRows = true
	shape.Columns = in.Columns
	shape.AllColumns = in.AllColumns
	return nil
}

func (o *Output) addTo(shape *model.StepShape) error {
	switch {
	case o == nil:
		return nil
	case o.Top < 0:
		return errors.New("Output.Top cannot be negative")
	case o.Aggregate != "" && o.Top > 0, o.Reduce != nil && (o.Aggregate != "" || o.Top > 0):
		return errors.New("an Output takes only one of Aggregate, Top and Reduce: add a step for the other")
	}
	shape.WritesRows = true
	shape.Key = o.Key
	shape.ThenBy = o.ThenBy
	shape.Aggregate = o.Aggregate
	shape.Top = int64(o.Top)
	shape.ReducesRows = o.Reduce != nil
	return nil
}

func (s step) bind(given any, work *task.Work) {
	t := given.(*mr.Task)
	if s.input != nil {
		work.Map = s.input.mapFunc(t)
	}
	if s.output == nil {
		return
	}
	bridge.TaskOf(t).Emitter = &emitter{}
	if s.output.Reduce != nil {
		work.Reduce = s.output.reduceFunc(t)
	}
}

func (in *Input) mapFunc(t *mr.Task) func(*task.Piece, *task.Output) error {
	if in.Map == nil {
		return func(piece *task.Piece, out *task.Output) error { return piece.Rows(out.EmitRow) }
	}
	columns := &finder{onlyDeclared: len(in.Columns) > 0 && !in.AllColumns}
	return func(piece *task.Piece, out *task.Output) error {
		return piece.Rows(func(r row.Row) error { return out.Or(in.Map(t, Row{r, columns})) })
	}
}

func (o *Output) reduceFunc(t *mr.Task) func(*task.Groups, *task.Output) error {
	return func(in *task.Groups, out *task.Output) error {
		keyColumns, columns := &finder{}, &finder{}
		group := func(yield func(Row) bool) {
			for r, ok := in.NextRow(); ok; r, ok = in.NextRow() {
				if !yield(Row{r, columns}) {
					return
				}
			}
		}
		return bridge.TaskOf(t).Attempt.EachRowKey(in, out, func(key row.Row) error {
			return o.Reduce(t, Row{key, keyColumns}, group)
		})
	}
}
