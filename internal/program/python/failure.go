package python

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

// A failure ends a run.
type failure struct {
	cause error
	// position is the number of the record at which the run failed, or -1 if it was at none.
	position int
	// where names that record. It may have to read its file again.
	where func() string
	// trace is Python's traceback or stack.
	trace         string
	died, stalled bool
}

func (f *failure) Error() string { return f.cause.Error() }
func (f *failure) Unwrap() error { return f.cause }

// A refusal is the error for an item that Python has emitted, and that the step cannot take.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// report returns the error with which an attempt ends, and logs its traceback.
func report(err error) error {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	fmt.Fprint(os.Stderr, f.trace)
	if f.where == nil {
		return f.cause
	}
	return fmt.Errorf("%w, %s", f.cause, f.where())
}

// failure blames a record.
func (r *run) failure(position int, cause error) *failure {
	return r.failureAt("at", position, cause)
}

func (r *run) failureAt(preposition string, position int, cause error) *failure {
	f := &failure{cause: cause, position: position}
	if in, index := r.find(position); in != nil {
		f.where = func() string { return preposition + " " + in.describe(index) }
	}
	return f
}

// explain takes what has kept receive from an answer of done.
func (r *run) explain(err error) *failure {
	if errors.Is(err, pickle.ErrTooLarge) {
		r.process.kill() // The item may have no end.
		err = refusal{task.Permanent(fmt.Errorf("an item is larger than %d bytes, which is four times --max-record", r.decoder.Limit))}
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		if r.batch > 0 {
			return r.failureAt("at or before", min(r.ended, r.added-1), refused.error)
		}
		return r.failure(r.ended, refused.error)
	}
	raised, hasAnswered := errors.AsType[*answer](err)
	if !hasAnswered {
		r.awaitExit(err)
	}
	preposition := "at"
	if r.process.words.inBatch.Load() > 0 {
		preposition = "in a batch that ends at"
	}
	f := r.failureAt(preposition, int(r.process.words.position.Load()), nil)
	switch {
	case hasAnswered:
		r.hasRaised = true
		f.cause, f.trace = errors.New(raised.Cause), raised.Traceback
		if raised.Permanent {
			f.cause = task.Permanent(f.cause)
		}
		if raised.DiskFull {
			f.cause, f.where = model.Problemf(model.Problem_CLASS_UNFIT, "%s", raised.Cause), nil
		}
		if misfit := r.program.python.Misfit(raised.Importing, raised.Cause); misfit != nil {
			f.cause, f.where = misfit, nil
		}
		return f
	case errors.Is(err, pickle.ErrGarbled):
		f.cause = errors.New("something has written to Sheaf's own descriptors in Python's process")
	case r.watcher.stalled.Load():
		f.cause, f.stalled = r.stallProblem(), true
	default:
		f.cause = errors.New(r.process.exitReason())
	}
	f.trace, f.died = r.process.usersStack(r.program.python.Dir), true
	return f
}

// awaitExit ends a Python that cannot be heard any more. One that is on its way out first gets to show how it ends.
func (r *run) awaitExit(err error) {
	if !errors.Is(err, pickle.ErrGarbled) {
		select {
		case <-r.process.exited:
		case <-time.After(10 * time.Second):
		}
	}
	r.process.kill()
}

func (r *run) stallProblem() error {
	problem := model.Problemf(model.Problem_CLASS_FAILED,
		"stalled: no function has returned or yielded for %v; if it is only slow, raise --stall-timeout", r.timeout)
	if r.watcher.starting.Load() {
		problem.Message = fmt.Sprintf("stalled: Python has neither used the CPU nor read for %v, while it imported the job or built a class; "+
			"if it is only waiting, raise --stall-timeout", r.attempt.StallTimeout())
	}
	problem.Stalled = true
	return problem
}
