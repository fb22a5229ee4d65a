package testkit

import (
	"sync"
	"testing"
	"time"
)

// WatchStalls returns a function that tells the longest time for which this process has since stood still.
// Chaos uses it to tell a worker that the machine silenced from one whose attempts were restarted for no reason.
func WatchStalls(t testing.TB) (longest func() time.Duration) {
	var mu sync.Mutex
	var most time.Duration
	awake, ctx := time.Now(), t.Context()
	longest = func() time.Duration {
		mu.Lock()
		defer mu.Unlock()
		awake, most = time.Now(), max(most, time.Since(awake))
		return most
	}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			longest()
		}
	}()
	return longest
}
