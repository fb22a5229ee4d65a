// Package stopwatch measures how a child's time divides among user code, sorting, the shuffle and storage. A child runs
// one attempt at a time, so one stopwatch serves the process. It takes a lock: use it for each block, never each record.
package stopwatch

import (
	"sync"
	"time"
)

// An Activity is a use of time. While several are running, nested or concurrently, the time goes to the last of
// them in the list below.
type Activity int

// Code is what goes on when nothing else does.
const (
	Code Activity = iota
	Sorting
	Shuffle
	Storage
)

// Times has an entry for each Activity.
type Times [Storage + 1]time.Duration

var watch struct {
	sync.Mutex
	running [Storage + 1]int
	spent   Times
	since   time.Duration
}

var epoch = time.Now()

// Start must be followed by Stop, and returns a so that the two can share a defer statement.
func (a Activity) Start() Activity {
	charge(a, +1)
	return a
}

// Stop ends what Start began.
func (a Activity) Stop() { charge(a, -1) }

// Lap returns a function that says how the time since this call was spent.
func Lap() func() Times {
	before := charge(Code, 0)
	return func() Times {
		spent := charge(Code, 0)
		for a := range spent {
			spent[a] -= before[a]
		}
		return spent
	}
}

// charge gives the time since the last call to the current activity, and then starts (+1) or stops (-1) a.
func charge(a Activity, by int) Times {
	watch.Lock()
	defer watch.Unlock()
	current := Storage
	now := time.Since(epoch)
	for current > Code && watch.running[current] <= 0 {
		current--
	}
	watch.spent[current] += now - watch.since
	watch.since = now
	watch.running[a] += by
	return watch.spent
}
