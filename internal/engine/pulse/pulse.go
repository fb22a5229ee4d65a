// Package pulse notes that a child process is getting somewhere, so that its worker can tell a slow attempt from one
// that has stalled. A child runs one attempt at a time, so one flag serves the process, and no loop needs a pointer.
package pulse

import (
	"sync/atomic"
	"time"
)

// Every is how often the pulse is taken.
const Every = 250 * time.Millisecond

var beaten atomic.Uint32

// Beat is cheap enough for every record: all but the first since Take are a load and a predicted branch.
func Beat() {
	if beaten.Load() == 0 {
		beaten.Store(1)
	}
}

// Take reports whether there has been a Beat since the last Take.
func Take() bool { return beaten.Swap(0) != 0 }
