// Package progress records that a child process is still getting work done, so that its worker can tell a slow attempt
// from a stalled one. A child runs one attempt at a time, so a single flag serves the whole process.
package progress

import (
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
