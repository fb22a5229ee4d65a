// Reduceprobe shows how many processes reduce at once.
package main

import (
	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(_, _ string) (pairs []kit.KeyValue) {
	kit.Tally("mapped-")
	for _, key := range "abcdefghij" {
		pairs = append(pairs, kit.KeyValue{Key: string(key), Value: "1"})
	}
	return pairs
}

func Reduce(string, []string) string { return kit.Probe("reduce") }
