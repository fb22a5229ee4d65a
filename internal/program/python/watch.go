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

// watch kills Python when ctx ends, or when it has made no progress for the time-out, unless that is 0. Like the worker,
// it counts ticks, so time in which the machine slept is no stall.
func watch(ctx context.Context, p *process, timeout time.Duration) *watcher {
	w := &watcher{}
	w.starting.Store(true)
	w.timeout.Store(int64(timeout))
	stopped, ended := make(chan struct{}), make(chan struct{})
	w.stop = func() {
		close(stopped)
		<-ended
	}
	go func() {
		defer close(ended)
		tick := time.NewTicker(progress.Interval)
		defer tick.Stop()
		var quiet time.Duration
		var used string
		for {
			select {
			case <-stopped:
				return
			case <-ctx.Done():
				p.kill()
				return
			case <-tick.C:
			}
			quiet += progress.Interval
			if w.starting.Load() {
				before := used
				used = usage(p.cmd.Process.Pid)
				if used != before {
					quiet = 0
				}
			}
			if p.words.returned.Swap(0) != 0 {
				quiet = 0
			} else if p.words.waiting.Load() != 0 {
				quiet = 0
				continue
			}
			progress.Note()
			if limit := time.Duration(w.timeout.Load()); limit > 0 && quiet > limit {
				w.stalled.Store(true)
				p.killWithStack()
				return
			}
		}
	}()
	return w
}

// started says that only calls are progress from now on, and sets their time-out.
func (w *watcher) started(timeout time.Duration) {
	w.starting.Store(false)
	w.timeout.Store(int64(timeout))
}
