// Package python is the program of a Python job's steps. A child keeps one Python (process.go) for all its tasks, gives it
// records in frames, and emits the items that come back (run.go, wire.go). Files, formats and sorting stay in the child.
// sift.go finds bad records, and watch.go stalls. The other end is python/sheaf/_task.py.
package python

import (
	"context"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
)

// Name is the program's, in model.Step.Builtin.
const Name = "python"

// A Program runs the tasks of one step, one at a time. The zero Program is ready.
type Program struct {
	// Each of these is nil until a task needs it.
	python  *env.Running
	process *process
}

// Describe refuses, since it is the job's own file that says what steps it has.
func (*Program) Describe(*model.Step) (*model.Description, error) {
	return nil, task.Permanent(errors.New("name a Python job by its file, as in: sheaf run job.py"))
}

// Run computes one attempt.
func (p *Program) Run(ctx context.Context, t *model.Task, host child.Host) (*model.Result, error) {
	s := &stage{program: p}
	result, err := task.Run(ctx, t, host, s.work)
	s.close()
	if err != nil {
		p.Close() // It may be in the middle of a run.
	}
	return result, err
}

// Close ends Python. A later task starts another.
func (p *Program) Close() {
	if p.process != nil {
		p.process.close()
		p.process = nil
	}
}

func (p *Program) warmProcess(a *task.Attempt) (_ *process, err error) {
	if p.process != nil && p.process.alive() {
		return p.process, nil
	}
	p.Close()
	if p.python == nil {
		if p.python, err = env.ForTask(a.Context(), a.Task(), a.Step(), progress.Note); err != nil {
			return nil, err
		}
	}
	p.process, err = startProcess(p.python, a.Task().Scratch)
	return p.process, err
}
