package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// reportLag is how much longer than the real one a gap between a child's reports can be.
	reportLag = 2 * progress.Interval
	// minStorageTimeout is the least that one call of the storage may take: a user's short time-out is meant for code.
	minStorageTimeout = 10 * time.Second
	// killTimeout is how long work that was told to stop has to do so. Only a system call that hangs needs more.
	killTimeout = 5 * time.Second
)

// A stallDetector is what an attempt shows of its progress.
type stallDetector struct {
	// timeout is 0, for no limit, while the attempt waits for a coordinator.
	timeout atomic.Int64
	// events counts the signs of life.
	events atomic.Int64
	// inChild says that the next move is the child's, and not the storage's.
	inChild atomic.Bool
}

// Whom an attempt may wait for.
const theChild, theStorage = true, false

func (w *stallDetector) tick() { w.events.Add(1) }

func (w *stallDetector) turnTo(child bool) {
	w.tick()
	w.inChild.Store(child)
}

// stallProblem returns the problem of an attempt that has been quiet for so long, if it has one.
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

// supervise returns when done is closed or ctx ends, and ends ctx if the attempt stalls. It counts ticks and reads no
// clock, so time in which this process was frozen or its machine slept is one tick.
func (a *attempt) supervise(ctx context.Context, done <-chan struct{}) {
	tick := time.NewTicker(progress.Interval)
	defer tick.Stop()
	var quiet time.Duration
	var seen int64
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		inChild := a.stall.inChild.Load() // Before the signs, so that a turn is never seen without its sign.
		// One attempt fetches a job's files for all, and the others wait for it.
		signs := a.stall.events.Load() + a.job.blobReads.Load()
		quiet += progress.Interval
		if signs != seen || a.stall.timeout.Load() == 0 {
			quiet, seen = 0, signs
		}
		if problem := a.stallProblem(quiet, inChild); problem != nil {
			a.kill(problem)
		}
	}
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

// endsSoon reports whether done is closed within dyingTime.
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
