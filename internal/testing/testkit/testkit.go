// Package testkit holds the checks and waits that the tests of several packages share.
package testkit

import (
	"strings"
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

// ErrorHas fails the test unless there is an error whose message holds each of the texts.
func ErrorHas(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got the error %v, want one with %q", err, text)
		}
	}
}
