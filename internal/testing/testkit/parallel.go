package testkit

import (
	"flag"
	"testing"
)

// MainInParallel is the TestMain of a package whose tests mostly wait for timers, such as Raft's. It runs more of them
// at once than there are cores, unless the command line gives -parallel.
func MainInParallel(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}
