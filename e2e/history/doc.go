// Package history tests --incremental with the real binary. It gives an output a seeded history of changes, damage and
// kills. After each step the output must be what the same command makes in an empty directory, and a log that the
// job's own code writes must show that no finished task has run again without cause. For many more seeds than CI tries:
//
//	go test ./e2e/history -timeout 0 -seed 1000 -seeds 200 -steps 20
//
// Start at history_test.go. To extend it, add a row to shapes or to changes.
package history
