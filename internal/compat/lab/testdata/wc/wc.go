// Wc counts words in a way that a combiner would break.
package main

import (
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(_, contents string) (pairs []kit.KeyValue) {
	for _, word := range kit.Words(contents) {
		pairs = append(pairs, kit.KeyValue{Key: word, Value: "1"})
	}
	return pairs
}

func Reduce(_ string, values []string) string { return strconv.Itoa(len(values)) }
