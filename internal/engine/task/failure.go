package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A failure gives an error a class, and still lets errors.Is find the cause.
type failure struct {
	problem *model.Problem
	cause   error
}

func (f failure) Error() string   { return f.problem.Message }
func (f failure) Unwrap() []error { return []error{f.problem, f.cause} }

// Permanent marks err as one that no retry can help, unless it has a class already.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return failure{model.AsProblem(err, model.Problem_CLASS_PERMANENT), err}
}

// classify classifies the error that ended the attempt.
func (a *Attempt) classify(err error) error {
	problem := model.AsProblem(err, model.Problem_CLASS_FAILED)
	if a.ctx.Err() != nil {
		// Whatever else went wrong may be a mere consequence.
		err = context.Cause(a.ctx)
		problem = model.Problemf(model.Problem_CLASS_ABANDONED, "%v", err)
	} else if segment, ok := errors.AsType[*shuffle.SegmentError](err); ok {
		problem = child.Corrupt(int32(segment.Index), err)
	} else if _, ok := errors.AsType[*shuffle.ScratchError](err); ok {
		problem.Class = model.Problem_CLASS_UNFIT
	}
	if problem.Input == "" {
		problem.Input = a.meter.progress().Input
	}
	return failure{problem, err}
}

var errPanic = errors.New("panic")

// Caught takes what recover returned. After a panic it prints the stack and returns the panic as an error;
// otherwise it returns err.
func Caught(recovered any, err error) error {
	if recovered == nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "panic: %v\n\n%s", recovered, panicStack())
	if cause, ok := recovered.(error); ok {
		return fmt.Errorf("%w: %w", errPanic, cause)
	}
	return fmt.Errorf("%w: %v", errPanic, recovered)
}

// panicStack lists the frames from the panic back to the engine. Only the tail of stderr is kept, and a whole stack
// would push the user's frames out of it.
func panicStack() string {
	var callers [24]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	var stack strings.Builder
	for more, leftEngine := true, false; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		inEngine := strings.Contains(frame.Function, "sheaf/internal/engine/task.")
		if frame.Function == "runtime.gopanic" {
			stack.Reset()
			leftEngine = false
			continue
		}
		if inEngine && leftEngine && strings.Contains(frame.Function, "(*Attempt)") {
			break
		}
		leftEngine = leftEngine || !inEngine && !strings.HasPrefix(frame.Function, "runtime.")
		fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
	return stack.String()
}

// Quote shows a line or a key in a message: escaped, and cut if it is long.
func Quote(text []byte) string {
	const most = 200
	if len(text) > most {
		return fmt.Sprintf("%q… (%d bytes)", text[:most], len(text))
	}
	return strconv.Quote(string(text))
}
