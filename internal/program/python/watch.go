package python

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// A watcher judges whether Python has stalled, so that the failure can have its stack and its record, and need not end the
// child. While Python works, the watcher tells the worker that all is well. While Python waits for the child it says
// nothing, so the worker still notices storage that hangs.
type watcher struct {
	// starting is set while Python imports and builds classes. Using the CPU or reading is then progress.
	starting atomic.Bool
	stalled  atomic.Bool
	timeout  atomic.Int64
	// stop returns once the watcher has ended.
	stop func()
}

// watch kills Python when ctx ends, or when it has made no progress for the time-out, unless that is 0.
func watch(ctx context.Context, p *process, timeout time.Duration) *watcher {
	w := &watcher{}
	w.starting.Store(true)
	w.timeout.Store(int64(timeout))
	stopped, ended := make(chan struct{}), make(chan struct{})
	w.stop = func() {
		close(stopped)
		<-ended
	}
	var used string
	moved := func() bool {
		before := used
		if w.starting.Load() {
			used = usage(p.cmd.Process.Pid)
		}
		returned := p.words.returned.Swap(0) != 0
		waits := !returned && p.words.waiting.Load() != 0
		if !waits && !w.stalled.Load() {
			progress.Note()
		}
		return returned || waits || used != before
	}
	judge := func(quiet time.Duration) {
		if limit := time.Duration(w.timeout.Load()); limit > 0 && quiet > limit && !w.stalled.Load() {
			w.stalled.Store(true)
			p.killWithStack()
		}
	}
	go func() {
		defer close(ended)
		progress.Watch(ctx, stopped, moved, judge)
		if ctx.Err() != nil {
			p.kill()
		}
	}()
	return w
}

// started says that only calls are progress from now on, and sets their time-out.
func (w *watcher) started(timeout time.Duration) {
	w.starting.Store(false)
	w.timeout.Store(int64(timeout))
}
