// Package stopwatch divides a child's time among the things that it does. Like the pulse, one serves the process. It is
// told of blocks and spills, and never of records.
package stopwatch

import (
	"sync"
	"time"
)

// An Activity is a use of time. While several go on, within each other or side by side, the last in this list has it.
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
	going [Storage + 1]int
	spent Times
	since time.Duration
}

var epoch = time.Now()

// Start must be followed by Stop, and returns a so that the two can share a defer statement.
func (a Activity) Start() Activity {
	turn(a, +1)
	return a
}

// Stop ends what Start began.
func (a Activity) Stop() { turn(a, -1) }

// Lap returns a function that says how the time since this call was spent.
func Lap() func() Times {
	before := turn(Code, 0)
	return func() Times {
		spent := turn(Code, 0)
		for a := range spent {
			spent[a] -= before[a]
		}
		return spent
	}
}

func turn(a Activity, by int) Times {
	watch.Lock()
	defer watch.Unlock()
	current, now := Storage, time.Since(epoch)
	for current > Code && watch.going[current] <= 0 {
		current--
	}
	watch.spent[current] += now - watch.since
	watch.since = now
	watch.going[a] += by
	return watch.spent
}
