// Package testkit holds the checks and waits that the tests of several packages share.
package testkit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Must returns the value of a call that may not fail. It panics, so any goroutine can use it.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test if two values differ, and shows how.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
