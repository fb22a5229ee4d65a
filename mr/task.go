package mr

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr/internal/bridge"
)

// A Task is one try at a share of a job's work. It is valid only in the call that it was passed to. State, Emit
// and EmitInt are for one goroutine at a time; the other methods are safe for concurrent use.
type Task struct {
	// State is the job's own. It is nil when a task starts, and is usually set by [Step.Setup].
	State any

	engine    bridge.Task
	params    map[string]string
	emitter   task.Emitter // that of engine.Out
	combining bool
	reducer   *fold.Reducer
	outputDir *outputDir
}

// A Stage is a kind of task.
type Stage int

// The stages of a step, in their order.
const (
	// Sampling maps some of the input, to choose the ranges of a total order. Its output and counters are dropped.
	Sampling Stage = iota + 1
	// Mapping runs Map, and Combine.
	Mapping
	// Reducing runs Reduce.
	Reducing
)

// Emit adds a pair to the task's output, and copies both slices. Between Map and Reduce they may hold any bytes.
// In the job's output a pair is the line `key TAB value`, or the key alone if the value is empty; nothing is
// escaped. If the pair cannot be stored, the task fails by itself.
func (t *Task) Emit(key, value []byte) { t.emitter.Emit(key, value) }

// EmitInt is Emit with n in decimal as the value. With [Sum], [Min] or [Max] it is the fastest way to emit, since
// the number is combined in place.
func (t *Task) EmitInt(key []byte, n int64) { t.emitter.EmitInt(key, n) }

// Context ends when this try is no longer wanted.
func (t *Task) Context() context.Context { return t.engine.Attempt.Context() }

// Name is what `sheaf logs` calls the task, such as "map/0". It is the same on every try. A map of an incremental job
// has a longer number instead, which stays the same when other files come and go.
func (t *Task) Name() string { return t.engine.Attempt.NameForCode() }

// Stage says what kind of task this is.
func (t *Task) Stage() Stage {
	switch t.engine.Attempt.Stage().Kind {
	case model.Stage_KIND_SAMPLE:
		return Sampling
	case model.Stage_KIND_MAP:
		return Mapping
	}
	return Reducing
}

// Param returns a setting's value, or its default. It panics if [Job.Params] does not list the name.
func (t *Task) Param(name string) string {
	value, ok := t.params[name]
	if !ok {
		panic(Permanent(fmt.Errorf("the parameter %q is not in Job.Params", name)))
	}
	return value
}

// Path returns where a file that was shipped with --file lies, in the task's private directory.
func (t *Task) Path(name string) string {
	return filepath.Join(t.engine.Attempt.Task().Directory, name)
}

// OutputDir returns a directory whose files are published in the job's output under the same names, if this try wins.
// It starts empty, and a task's combiner shares it. Close the files by the end of [Step.Flush], or of the call of Combine
// that wrote them. Links, devices and names that Sheaf uses fail the job, and so does one name from two tasks.
func (t *Task) OutputDir() (string, error) { return t.outputDir.get(t.engine.Attempt) }

// RunName is a word for file names, such as "map-00003". It differs for each task, and is the same on every try.
func (t *Task) RunName() string { return t.engine.Attempt.RunName() }

// Count adds n to the counter GROUP.NAME, which the job's status sums over the tries that won. A job keeps 256
// counters, with names of up to 128 bytes. Past that, those that sort last are dropped, with a warning.
func (t *Task) Count(group, name string, n int64) { t.engine.Attempt.Count(group, name, n) }

// Status says what the task is doing, in a message that goes with its progress. Code that may go for longer than
// --stall-timeout without taking a record, emitting or counting must call it now and then.
func (t *Task) Status(text string) { t.engine.Attempt.Status(text) }
