package task

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// describingWork learns the columns of all the rows of a step's source. Each map emits a summary of its own rows, and the
// one reducer merges them. Its result is one row, whose one value is the encoded schema.
func (a *Attempt) describingWork() Work {
	learner := types.NewLearner(a.Step().Describing)
	work := Work{}
	work.Map = func(in *Piece, _ *Output) error {
		reader := in.reader.(*format.RowReader)
		var current row.Row
		place := func() string {
			if in.piece == nil {
				// Users cannot look into a step's output, so only the row itself can lead them to its source.
				return fmt.Sprintf("the row %s", current)
			}
			return reader.QuickPlace()
		}
		return format.Each(reader.NextRow, func(r row.Row) error {
			current = r
			return Permanent(learner.Add(r, place))
		})
	}
	if a.Stage().Kind == model.Stage_KIND_MAP {
		work.Flush = func(out *Output) error {
			out.Emit(nil, learner.AppendSummary(nil))
			return nil
		}
	}
	work.Reduce = func(in *Groups, out *Output) error {
		for _, summary, ok := in.Next(); ok; _, summary, ok = in.Next() {
			if err := learner.Merge(summary); err != nil {
				return Permanent(err)
			}
		}
		schema, err := learner.Schema()
		if err != nil {
			return Permanent(err)
		}
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(schema)
		if err != nil {
			return err
		}
		return out.EmitRow(row.Row{Columns: row.NewColumns("schema"), Values: []row.Value{row.BytesValue(encoded)}})
	}
	return work
}

// readLearntColumns reads the result of the step's describing step, if it has one. That is the task's last file.
func (a *Attempt) readLearntColumns() error {
	spec := a.task.Spec
	a.shuffled = a.Step()
	from := a.Step().ColumnsFrom
	if from == 0 {
		return nil
	}
	files := a.task.Segments
	if a.Stage().Kind != model.Stage_KIND_REDUCE {
		for _, input := range spec.InputsOf(a.task.Claim.Stage, a.task.Claim.Task) {
			files += input.To - input.From
		}
	}
	stream, length, err := a.host.Open(&model.Open{What: model.Open_WHAT_SEGMENT, Index: files - 1})
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := shuffle.NewStepOutputReader(stream, length, int(files-1))
	reader := format.OpenStepRows(spec.Steps[from-1], 0, &model.RowReading{AllColumns: true}, lines, "the learnt columns")
	defer reader.Close()
	only, err := reader.NextRow()
	if err != nil {
		return err
	}
	learnt := &model.Schema{}
	if err := proto.Unmarshal(only.Values[0].Bytes(), learnt); err != nil {
		return err
	}
	a.useLearntColumns(learnt)
	return nil
}

// useLearntColumns completes the step with what the planner would have put there, had it known the columns.
func (a *Attempt) useLearntColumns(learnt *model.Schema) {
	step := proto.CloneOf(a.Step())
	step.UsualColumns = append(step.UsualColumns, learnt)
	if join := cmp.Or(step.Grouping.GetJoin(), step.Lookup.GetJoin()); join != nil {
		join.RightColumns = learnt.Names() // Only that side was described, and its rows are read as they are.
	} else {
		a.learnt = learnt
	}
	a.shuffled = step
}
