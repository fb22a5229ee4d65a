// Package progress records that a child process is still getting work done, so that its worker can tell a slow attempt
// from a stalled one. A child runs one attempt at a time, so a single flag serves the whole process.
package progress

import (
	"context"
	"sync/atomic"
	"time"
)

// Interval is how often a child checks the flag, and reports to its worker if it is set.
const Interval = 250 * time.Millisecond

var noted atomic.Uint32

// Note sets the flag. It is cheap enough to call for every record: once the flag is set, it only reads it.
func Note() {
	if noted.Load() == 0 {
		noted.Store(1)
	}
}

// Take clears the flag, and reports whether it was set.
func Take() bool { return noted.Swap(0) != 0 }

// Watch returns when done is closed or ctx ends. Until then, at each Interval it asks whether the work has moved, and
// tells judge for how long it has not. It counts ticks instead of reading a clock, so time in which this process was
// frozen or its machine slept counts as one tick.
func Watch(ctx context.Context, done <-chan struct{}, moved func() bool, judge func(quiet time.Duration)) {
	tick := time.NewTicker(Interval)
	defer tick.Stop()
	var quiet time.Duration
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		quiet += Interval
		if moved() {
			quiet = 0
		}
		judge(quiet)
	}
}
