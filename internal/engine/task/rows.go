package task

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/group"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// source is what a map or sample task reads.
func (a *Attempt) source() model.TaskSource {
	return a.task.Spec.SourceOf(a.task.Claim.Stage, a.task.Claim.Task)
}

// wantedRows says how the task reads its source. It is nil for lines.
func (a *Attempt) wantedRows() *model.RowReading {
	wanted := a.source().Rows
	if a.learnt == nil || !wanted.GetAllColumns() || wanted.Then != nil || slices.ContainsFunc(a.learnt.Columns, isItemColumn) {
		return wanted
	}
	if a.wanted == nil {
		a.wanted = proto.CloneOf(wanted)
		a.wanted.AllColumns = false
		a.wanted.Columns = a.learnt.Names()
	}
	return a.wanted
}

func isItemColumn(c *model.Column) bool { return c.Name == row.ItemColumn }

// HasRows reports whether the piece's records are rows.
func (p *Piece) HasRows() bool {
	_, has := p.reader.(*format.RowReader)
	return has
}

// Rows calls use with each row of a piece that HasRows. An error or a panic comes back with the row's place.
func (p *Piece) Rows(use func(row.Row) error) error { return p.rows(use, nil) }

// CopyRows is Rows(out.EmitRow), but passes the rows in batches where the output can take them.
func (p *Piece) CopyRows(out *Output) error {
	if out.rows == nil {
		return p.Rows(out.EmitRow)
	}
	return p.rows(out.rows, out.batches)
}

// rows offers useBatch, unless it is nil, the rows that the reader has ready. Those that it does not take go to use.
func (p *Piece) rows(use func(row.Row) error, useBatch func(row.Batch) (taken int, err error)) (err error) {
	if p.oneByOne != nil {
		return p.oneByOne.eachRow(p, use)
	}
	const rowsBetweenChecks = 1 << 10
	if p.a.lookup != nil {
		use, useBatch = p.a.joining(group.Sink{Row: use, Batch: useBatch})
	}
	var reader format.RowBatches = p.reader.(*format.RowReader)
	if useBatch != nil {
		reader = p.reader.(*format.RowReader).InBatches()
	}
	using := false
	defer func() {
		if err = Caught(recover(), err); err != nil && using && isAboutRecord(err) {
			err = fmt.Errorf("%w, at %s", err, reader.Place())
		}
	}()
	for n := 0; n%rowsBetweenChecks != 0 || p.a.ctx.Err() == nil; n++ {
		next, err := reader.NextRow()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		using = true
		if err := use(next); err != nil {
			return err
		}
		if useBatch != nil {
			taken, err := useBatch(reader.Ahead())
			reader.Pass(taken)
			if err != nil {
				return err
			}
		}
		using = false
	}
	return p.a.ctx.Err()
}

// isAboutRecord is false for the trouble of a worker, such as a full disk, which has nothing to do with any one record.
func isAboutRecord(err error) bool {
	_, ofScratch := errors.AsType[*shuffle.ScratchError](err)
	return !ofScratch && model.AsProblem(err, model.Problem_CLASS_FAILED).Class != model.Problem_CLASS_UNFIT
}
