// Package bridge connects packages mr and rows. Each sets a function that the other calls, so that mr need not import
// the table formats, and neither exports anything for the other's sake.
package bridge

import (
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// NewRowStep checks an mr.Step that has an Input or an Output. Package rows sets it.
var NewRowStep func(step any) (*RowStep, error)

// TaskOf opens an *mr.Task. Package mr sets it.
var TaskOf func(t any) *Task

// A RowStep is what a step does with rows.
type RowStep struct {
	// Shape has only the fields that concern rows.
	Shape *model.StepShape
	// Bind puts the step's functions on rows into work, given the attempt's *mr.Task.
	Bind func(t any, work *task.Work)
}

// A Task is the part of an mr.Task that package rows uses.
type Task struct {
	Attempt *task.Attempt
	Out     *task.Output
	// Emitter belongs to package rows. It is nil in a step that emits pairs.
	Emitter any
}
