package rpc_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// stall is half of the transport's shortest time-out.
const stall = rpc.QuietTimeout / 2

// unstalled runs a test of single calls, any of which a stalled process makes time out. To send one again would change
// the route that is under test, so the whole test runs again if it fails after a stall.
func unstalled(t *testing.T, test func(t testing.TB)) {
	t.Parallel()
	testkit.Await(t, "the test runs with no stall", func() bool {
		k, done := &take{TB: t, longestStall: testkit.WatchStalls(t)}, make(chan struct{})
		go func() {
			defer close(done)
			test(k)
		}()
		<-done
		return !k.void
	})
}

// A take is one run of a test. Its Fatalf does not count after a stall.
type take struct {
	testing.TB
	longestStall func() time.Duration
	void         bool
}

func (k *take) Fatalf(format string, args ...any) {
	k.Helper()
	k.void = k.longestStall() >= stall
	if k.void {
		k.Logf("after a stall: "+format, args...)
	} else {
		k.Errorf(format, args...)
	}
	runtime.Goexit()
}
