// Package childmain makes `sheaf __child [BUILTIN]` a worker's child. It takes over while packages are still being
// initialised, since those that come later, such as etcd and gRPC, are a large part of a small job's time.
package childmain

import (
	"os"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/program"
	_ "github.com/sheaf-mr/sheaf/internal/program/python/values" // The planner and the tasks of sheaf.test need this format.
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "__child" {
		// The goroutine that runs init is locked to its thread, which makes it slow to wake, so another one serves.
		go program.Serve(strings.Join(os.Args[2:], " "))
		select {}
	}
}
