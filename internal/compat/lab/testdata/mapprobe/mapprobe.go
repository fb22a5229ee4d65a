// Mapprobe shows which processes map, and how many at once.
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(_, _ string) []kit.KeyValue {
	return []kit.KeyValue{
		{Key: fmt.Sprint("times-", os.Getpid()), Value: time.Now().Format(time.RFC3339Nano)},
		{Key: fmt.Sprint("parallel-", os.Getpid()), Value: kit.Probe("map")},
	}
}

func Reduce(_ string, values []string) string { return kit.Join(values, " ") }
