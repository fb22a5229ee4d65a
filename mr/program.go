package mr

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func init() {
	task.GoProgram = func(job any) child.Program { return program{job.(Job)} }
}

// program presents a Job to the engine.
type program struct{ job Job }

func (p program) Describe(flags *model.Step) (_ *model.Description, err error) {
	defer func() { err = Permanent(task.Caught(recover(), err)) }()
	// A job with no steps is refused for want of the first.
	description := &model.Description{Name: p.job.Name, Steps: make([]*model.StepShape, max(len(p.job.Steps), 1))}
	for i, step := range description.Expand(flags) {
		s, err := p.job.settle(step)
		if err != nil {
			return nil, err
		}
		description.Steps[i] = &model.StepShape{MapOnly: s.MapOnly && !s.TotalOrder, TotalOrder: s.TotalOrder, Reducers: int32(s.Reducers)}
	}
	return description, nil
}

func (p program) Run(ctx context.Context, assigned *model.Task, host child.Host) (*model.Result, error) {
	return task.Run(ctx, assigned, host, func(a *task.Attempt) (task.Work, error) {
		s, err := p.job.settle(a.Step())
		if err != nil {
			return task.Work{}, err
		}
		return s.work(&Task{attempt: a, params: s.params}), nil
	})
}

func (s *settings) work(t *Task) task.Work {
	work := task.Work{Order: s.order, Partition: s.Partition, Fold: s.fold()}
	work.Setup = func(out *task.Output) error {
		t.out, t.emitter = out, out.Emitter
		if s.Setup == nil {
			return nil
		}
		return s.Setup(t)
	}
	if s.Flush != nil {
		work.Flush = func(*task.Output) error { return s.Flush(t) }
	}
	work.Map = func(in *task.Piece, out *task.Output) error {
		if s.Map == nil {
			return in.Blocks(out.EmitLines)
		}
		if in.Whole && !s.Blocks {
			return s.mapFile(t, in)
		}
		return in.Blocks(func(block []byte) error {
			if err := s.mapBlock(t, in, block); err != nil {
				return err
			}
			return out.Err()
		})
	}
	if s.Combine != nil && work.Fold == fold.None {
		work.Combine = func(in *task.Groups, out *task.Output) error {
			// A Task of its own, since the map's may be in the middle of an Emit.
			own := &Task{State: t.State, attempt: t.attempt, params: t.params, out: out, emitter: out.Emitter, combining: true}
			return s.Combine.over(own, in)
		}
	}
	if s.Reduce != nil {
		work.Reduce = func(in *task.Groups, _ *task.Output) error { return s.Reduce.over(t, in) }
	}
	return work
}

func (s *settings) mapFile(t *Task, in *task.Piece) error {
	content, err := in.Content()
	if err != nil {
		return err
	}
	if err := s.Map(t, Record{Value: content, File: in.Path}); err != nil {
		return fmt.Errorf("%w, in %s", err, in.Path)
	}
	return nil
}

func (s *settings) mapBlock(t *Task, in *task.Piece, block []byte) (err error) {
	var line []byte
	file := in.Path
	defer func() {
		switch err = task.Caught(recover(), err); {
		case err == nil:
		case in.Whole:
			err = fmt.Errorf("%w, in %s", err, in.Path)
		case s.Blocks:
			_, rest, _ := bytes.Cut(line, []byte{'\n'})
			err = fmt.Errorf("%w, in %s or the rest of its block", err, in.Place(rest))
		default:
			err = fmt.Errorf("%w, at the line %s of %s", err, task.Quote(line), in.Place(block))
		}
	}()
	for len(block) > 0 && err == nil {
		if end := len(block); s.Blocks {
			line, block = block[:end:end], nil
		} else {
			end = bytes.IndexByte(block, '\n')
			line, block = block[:end:end], block[end+1:]
		}
		progress.Note()
		if err = s.Map(t, Record{Value: line, File: file}); err == nil {
			err = t.out.Rejected()
		}
	}
	return err
}

func (r Reducer) over(t *Task, in *task.Groups) error {
	return in.Each(t.out, func(key []byte, values iter.Seq[[]byte]) error { return r(t, key, values) })
}
