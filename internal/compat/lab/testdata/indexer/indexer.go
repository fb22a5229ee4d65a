// Indexer lists the files that hold each word.
package main

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(name, contents string) (pairs []kit.KeyValue) {
	words := kit.Words(contents)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		pairs = append(pairs, kit.KeyValue{Key: word, Value: name})
	}
	return pairs
}

func Reduce(_ string, names []string) string {
	return fmt.Sprintf("%d %s", len(names), kit.Join(names, ","))
}
