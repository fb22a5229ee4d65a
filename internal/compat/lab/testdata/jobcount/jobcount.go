// Jobcount counts the runs of a slow Map.
package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(_, _ string) []kit.KeyValue {
	kit.Tally("jobcount-")
	kit.Sleep(2 + 3*rand.Float64())
	return []kit.KeyValue{{Key: "a", Value: "x"}}
}

func Reduce(string, []string) string { return strconv.Itoa(len(kit.Marks("jobcount-"))) }
