package testkit

import (
	"context"
	"os"
	"testing"
	"time"

	"connectrpc.com/connect"
)

// Patience bounds every wait. It is far more than any step needs, since the machine may be loaded.
var Patience = patience()

// PatienceVariable names a variable that replaces Patience, for a run in which a test is expected to fail.
const PatienceVariable = "SHEAF_TEST_PATIENCE"

func patience() time.Duration {
	if text := os.Getenv(PatienceVariable); text != "" {
		return Must(time.ParseDuration(text))
	}
	return 5 * time.Minute
}

// Await waits for a condition.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Eventually(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Resend does as real callers do. Even a lone coordinator is unavailable for a moment after a write that timed out.
func Resend[Request, Reply any](t testing.TB, call func(context.Context, Request) (Reply, error), request Request) (reply Reply, err error) {
	t.Helper()
	Await(t, "a leader answers", func() bool {
		reply, err = call(t.Context(), request)
		return connect.CodeOf(err) != connect.CodeUnavailable
	})
	return reply, err
}

// Eventually reports whether a condition came to hold within Patience.
func Eventually(holds func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
