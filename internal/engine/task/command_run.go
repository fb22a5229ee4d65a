package task

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A commandRun is one run of a mapper that may fail, or be stopped for a stall, without ending the attempt.
type commandRun struct {
	ctx    context.Context
	stop   context.CancelCauseFunc
	stderr io.Writer
	// timeout is 0 for none.
	timeout, quiet time.Duration
}

// StallTimeout is the job's, or 0 for none.
func (a *Attempt) StallTimeout() time.Duration {
	return time.Duration(a.task.Spec.Policy.GetStallTimeout())
}

// Stderr is where a command's messages should go.
func (a *Attempt) Stderr() io.Writer {
	if run := a.meter.run.Load(); run != nil {
		return run.stderr
	}
	return os.Stderr
}

// tick is called at each progress.Interval, and stops a run that has stalled. It reports whether the run is still being
// watched, in which case the worker should leave it to us. run may be nil.
func (run *commandRun) tick(progressed bool) bool {
	if run == nil || run.ctx.Err() != nil {
		return false
	}
	run.quiet += progress.Interval
	if progressed {
		run.quiet = 0
	}
	if run.timeout > 0 && run.quiet > run.timeout {
		problem := model.Problemf(model.Problem_CLASS_FAILED, "stalled: no input read, output written or status reported for %v; "+
			"if the task is only slow, raise --stall-timeout, or have it write reporter:status:TEXT to stderr now and then", run.timeout)
		problem.Stalled = true
		run.stop(problem)
	}
	return true
}

// tryCommand is try for code that runs a command. It returns a failure that a record may have caused, or else an error.
func (s *setAside) tryCommand(timeout time.Duration, stderr io.Writer, code func() error) (failure, err error) {
	run := &commandRun{timeout: timeout, stderr: stderr}
	run.ctx, run.stop = context.WithCancelCause(s.a.ctx)
	defer run.stop(nil)
	s.a.meter.run.Store(run)
	defer s.a.meter.run.Store(nil)
	err = s.try(code)
	if err == nil || !s.mayBlameRecord(err) {
		return nil, err
	}
	if model.AsProblem(err, model.Problem_CLASS_FAILED).Class == model.Problem_CLASS_FAILED || s.held.out.rejected != nil {
		return err, nil
	}
	return nil, err
}

// fileTries is how often a command must fail on a whole file for that to be set aside.
const fileTries = 4

// tryFile maps a piece that is one record, and so needs no search. mapOnce reads it anew each time.
func (s *setAside) tryFile(piece *model.Piece, mapOnce func() error) error {
	a := s.a
	s.list.noteRead(piece, 1)
	records := a.stats.RecordsIn
	for try := 1; ; try++ {
		var stderr lastLine
		failure, err := s.tryCommand(a.StallTimeout(), io.MultiWriter(os.Stderr, &stderr), mapOnce)
		if keepErr := s.settle(failure == nil && err == nil); failure == nil {
			return errors.Join(err, keepErr)
		}
		if try < fileTries {
			a.stats.RecordsIn = records
			a.meter.in.Add(-piece.Length)
			continue
		}
		in := &Piece{Path: a.task.Files[piece.File].Path, a: a, piece: piece}
		if err := s.list.add(in, format.Position{}, []byte(in.Path), causeOf(failure), string(stderr.text)); err != nil {
			return err
		}
		return s.list.flush(in)
	}
}

// causeOf says why a command failed, in words that do not depend on the job's policy.
func causeOf(failure error) string {
	if problem, _ := errors.AsType[*model.Problem](failure); problem.GetStalled() {
		return "stalled"
	}
	return failure.Error()
}

// A lastLine keeps the last write that is not blank. A command's stderr is written a line at a time.
type lastLine struct{ text []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	if line := bytes.TrimSpace(p); len(line) > 0 {
		l.text = append(l.text[:0], line...)
	}
	return len(p), nil
}

// CanStopEarly reports whether the piece's bytes have been checked already, so that there is no need to read them all.
func (p *Piece) CanStopEarly() bool { return p.consumed != nil }

// NoteConsumed says how many of the piece's Bytes a command had read when it ended. A search for bad records starts there.
func (p *Piece) NoteConsumed(n int64) {
	if p.consumed != nil {
		*p.consumed = n
	}
}
