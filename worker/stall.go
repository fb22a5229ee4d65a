package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// reportLag is added to the stall time-out, since a child reports its progress only every so often.
	reportLag = 2 * progress.Interval
	// minStorageTimeout is the least time that one call to the storage is given. A user's short stall time-out is meant
	// for their code.
	minStorageTimeout = 10 * time.Second
	// killTimeout is how long killed work has to return. Only a system call that hangs needs more.
	killTimeout = 5 * time.Second
)

// A stallDetector counts the signs that an attempt makes progress. supervise kills the attempt when they stop.
type stallDetector struct {
	// timeout is 0, for no limit, while the attempt waits for a coordinator or for room.
	timeout atomic.Int64
	events  atomic.Int64
	// inChild says whether the attempt waits for the child or for the storage, and so who is blamed for a stall.
	inChild atomic.Bool
	// stopRun, if set, ends a child that has stalled without ending the attempt.
	stopRun atomic.Pointer[context.CancelCauseFunc]
}

func (d *stallDetector) noteProgress() { d.events.Add(1) }

func (d *stallDetector) waitForChild() {
	d.noteProgress()
	d.inChild.Store(true)
}

func (d *stallDetector) waitForStorage() {
	d.noteProgress()
	d.inChild.Store(false)
}

// stallProblem returns the problem to report for an attempt that has made no progress for so long, or nil if it may go on.
func (a *attempt) stallProblem(quiet time.Duration, inChild bool) error {
	timeout := time.Duration(a.stall.timeout.Load())
	switch {
	case timeout == 0:
	case inChild && quiet-reportLag > timeout:
		how := "write reporter:status:TEXT to stderr"
		if a.spec.Steps[a.stage.Step].Binary != "" {
			how = "call Task.Status"
		}
		problem := model.Problemf(model.Problem_CLASS_FAILED,
			"stalled: no input read, output written or status reported for %v; if the task is only slow, "+
				"raise --stall-timeout, or have it %s now and then", timeout, how)
		problem.Stalled = true
		return problem
	case !inChild && quiet > max(timeout, minStorageTimeout):
		return model.Problemf(model.Problem_CLASS_UNFIT,
			"stalled: the storage has not answered for %v (see --stall-timeout); a mount that holds the input, %s "+
				"or the scratch directory may have hung", max(timeout, minStorageTimeout), a.spec.Output)
	}
	return nil
}

// supervise returns when done is closed or ctx ends, and kills the attempt if it stalls.
func (a *attempt) supervise(ctx context.Context, done <-chan struct{}) {
	var inChild bool
	var events int64
	moved := func() bool {
		// inChild is read first, so that a change of it is never seen without the event that comes with it.
		inChild = a.stall.inChild.Load()
		before := events
		// One attempt downloads a job's binary and shipped files while the others wait, so that is progress for all.
		events = a.stall.events.Load() + a.job.blobReads.Load()
		return events != before || a.stall.timeout.Load() == 0
	}
	progress.Watch(ctx, done, moved, func(quiet time.Duration) {
		if problem := a.stallProblem(quiet, inChild); problem != nil {
			a.stop(problem, inChild)
		}
	})
}

// stop ends a stalled attempt. If that can start another child, it first ends only the child.
func (a *attempt) stop(problem error, inChild bool) {
	if stopRun := a.stall.stopRun.Swap(nil); stopRun != nil && inChild {
		a.stall.noteProgress()
		(*stopRun)(problem)
		return
	}
	a.kill(problem)
}

// detach runs work that may never return on a goroutine that nobody need wait for.
func detach(work func()) (done <-chan struct{}) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		growStack(0)
		work()
	}()
	return ended
}

// endsSoon reports whether done is closed within killTimeout. Like supervise, it counts ticks.
func endsSoon(done <-chan struct{}) bool {
	for range killTimeout / progress.Interval {
		select {
		case <-done:
			return true
		case <-time.After(progress.Interval):
		}
	}
	return false
}

// growStack grows a new goroutine's stack to what an attempt needs, while the stack is still cheap to copy. Letting Go
// double it several times later takes 2% of an empty task's time. The index keeps the compiler from removing the frame.
//
//go:noinline
func growStack(index int) byte {
	var frame [12 << 10]byte
	return frame[index]
}
