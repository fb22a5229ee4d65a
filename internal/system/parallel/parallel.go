// Package parallel runs the turns of a loop at the same time, with an error that does not depend on timing.
package parallel

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// For calls do with each number below n, for at most limit at a time. It returns the error of the lowest number that
// has one, and may leave out the numbers above that.
func For(n, limit int, do func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	var callers sync.WaitGroup
	for range min(n, limit) {
		callers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				errs[i] = do(i)
				if errs[i] != nil {
					next.Store(int64(n)) // Every lower number has been taken.
				}
			}
		})
	}
	callers.Wait()
	return cmp.Or(errs...)
}
