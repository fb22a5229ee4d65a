package client

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
)

func TestOnlyUnavailableIsSentAgain(t *testing.T) {
	for _, c := range []struct {
		last connect.Code
		want string
	}{{connect.CodeInvalidArgument, "the cause"}, {connect.CodeNotFound, ErrNoJob.Error()}} {
		tries := 0
		_, err := Resend(t.Context(), RetryTimeout, func() (int, error) {
			tries++
			if tries < 3 {
				return 0, connect.NewError(connect.CodeUnavailable, errors.New("later"))
			}
			return 0, connect.NewError(c.last, errors.New("the cause"))
		})
		if tries != 3 || err == nil || err.Error() != c.want {
			t.Errorf("%v: %d tries, then %v", c.last, tries, err)
		}
	}
}

func TestResendingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := func() (int, error) { return 0, connect.NewError(connect.CodeUnavailable, errors.New("later")) }
		began := time.Now()
		_, err := Resend(t.Context(), RetryTimeout, never)
		if took := time.Since(began); connect.CodeOf(err) != connect.CodeUnavailable || took < RetryTimeout-time.Second {
			t.Errorf("after %v: %v", took, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := Resend(ctx, 0, never); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("when its context ended: %v", err)
		}
	})
}
