package mr

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr/internal/bridge"
)

func init() {
	task.GoProgram = func(job any) child.Program { return program{job.(Job)} }
	bridge.TaskOf = func(t any) *bridge.Task { return &t.(*Task).engine }
}

// program presents a Job to the engine.
type program struct{ job Job }

func (p program) Describe(flags *model.Step) (_ *model.Description, err error) {
	defer func() { err = Permanent(task.Caught(recover(), err)) }()
	// A job with no steps is refused for want of the first.
	description := &model.Description{Name: p.job.Name, Steps: make([]*model.StepShape, max(len(p.job.Steps), 1))}
	description.HasTableFormats = len(format.Tables) > 0
	for i, step := range description.Expand(flags) {
		s, err := p.job.resolve(step)
		if err != nil {
			return nil, err
		}
		description.Steps[i] = s.shape()
	}
	return description, nil
}

func (s *settings) shape() *model.StepShape {
	shape := s.rows.Shape
	shape.MapOnly = s.MapOnly && !s.TotalOrder
	shape.TotalOrder = s.TotalOrder
	shape.Reducers = int32(s.Reducers)
	return shape
}

func (p program) Run(ctx context.Context, assigned *model.Task, host child.Host) (*model.Result, error) {
	var dir outputDir
	result, err := task.Run(ctx, assigned, host, func(a *task.Attempt) (task.Work, error) {
		dir.empty()
		s, err := p.job.resolve(a.Step())
		if err != nil {
			return task.Work{}, err
		}
		return s.work(&Task{engine: bridge.Task{Attempt: a}, params: s.params, outputDir: &dir}), nil
	})
	if err := dir.finish(err); err != nil {
		return nil, err
	}
	return result, nil
}

func (s *settings) work(t *Task) task.Work {
	work := task.Work{Order: s.order, Partition: s.Partition, Fold: s.fold()}
	work.Setup = func(out *task.Output) error {
		t.engine.Out, t.emitter = out, out.Emitter
		if s.Setup == nil {
			return nil
		}
		return during("setup", out.Or(s.Setup(t)))
	}
	if s.Flush != nil {
		work.Flush = func(out *task.Output) error { return during("flush", out.Or(s.Flush(t))) }
	}
	work.Map = func(in *task.Piece, out *task.Output) error {
		switch {
		case s.Map == nil:
			return in.Blocks(out.EmitLines)
		case s.Blocks:
			return in.Blocks(func(block []byte) error { return out.Or(s.mapBlock(t, in, block)) })
		}
		return in.Batches(func(batch format.Batch) error { return out.Or(s.mapRecords(t, in, batch)) })
	}
	if s.Combine != nil && work.Fold == fold.None {
		work.Combine = func(in *task.Groups, out *task.Output) error {
			// A Task of its own, since the map's may be in the middle of an Emit.
			own := &Task{State: t.State, params: t.params, emitter: out.Emitter, combining: true, outputDir: t.outputDir}
			own.engine = bridge.Task{Attempt: t.engine.Attempt, Out: out}
			return s.Combine.over(own, in)
		}
	}
	if s.Reduce != nil {
		work.Reduce = func(in *task.Groups, _ *task.Output) error { return s.Reduce.over(t, in) }
	}
	if s.rows.Bind != nil {
		s.rows.Bind(t, &work)
	}
	return work
}

// during names the function that has failed with err, unless that is nil.
func during(function string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", function, err)
}

// mapRecords calls Map for each record of a batch. An error or a panic comes back with the record's position.
func (s *settings) mapRecords(t *Task, in *task.Piece, batch format.Batch) (err error) {
	var record []byte
	var index int
	defer func() {
		err = task.Caught(recover(), err)
		if err != nil {
			err = in.AtRecord(err, record, index)
		}
	}()
	file := in.Path
	for record = range batch.All() {
		progress.Note()
		if err := s.Map(t, Record{Value: record, File: file}); err != nil {
			return err
		}
		if err := t.engine.Out.Rejected(); err != nil {
			return err
		}
		index++
	}
	return nil
}

// mapBlock calls Map once for many lines, as Step.Blocks asks.
func (s *settings) mapBlock(t *Task, in *task.Piece, block []byte) (err error) {
	defer func() {
		err = task.Caught(recover(), err)
		if err != nil {
			err = in.InBlock(err)
		}
	}()
	progress.Note()
	if err := s.Map(t, Record{Value: slices.Clip(block), File: in.Path}); err != nil {
		return err
	}
	return t.engine.Out.Rejected()
}

func (r Reducer) over(t *Task, in *task.Groups) error {
	return in.Each(t.engine.Out, func(key []byte, values iter.Seq[[]byte]) error { return r(t, key, values) })
}
