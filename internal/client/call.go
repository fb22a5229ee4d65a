package client

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
	"github.com/cenkalti/backoff/v5"
)

// RetryTimeout is how long a call to a cluster is sent again while no coordinator answers. It outlasts a few elections.
const RetryTimeout = 8 * time.Second

// Call sends a request until it is answered, or its timeout passes. Every call of the service is safe to send twice.
func Call[Request, Response any](ctx context.Context, conn Conn,
	method func(Service, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	return Resend(ctx, conn.Timeouts().Call, func() (*Response, error) { return Try(ctx, conn, method, request) })
}

// Try sends a request once.
func Try[Request, Response any](ctx context.Context, conn Conn,
	method func(Service, context.Context, *Request) (*Response, error), request *Request,
) (response *Response, err error) {
	err = conn.Call(ctx, func(ctx context.Context, service Service) (err error) {
		response, err = method(service, ctx, request)
		return err
	})
	return response, err
}

// Resend tries again while no coordinator is available, until the timeout passes unless that is 0.
// The first pauses are short, since a planned change of leader is quick.
func Resend[T any](ctx context.Context, timeout time.Duration, try func() (T, error)) (none T, err error) {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 2 * time.Millisecond, Multiplier: 1.5, MaxInterval: 250 * time.Millisecond, RandomizationFactor: 0.5,
	}
	response, err := backoff.Retry(ctx, func() (T, error) {
		response, err := try()
		if err != nil && !Unavailable(err) {
			err = backoff.Permanent(err)
		}
		return response, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(timeout))

	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		return none, ctx.Err()
	case connect.CodeOf(err) == connect.CodeNotFound:
		return none, ErrNoJob
	}
	return none, withoutCode(err)
}

// Unavailable reports whether a call got no answer from a leader. It may still have been carried out.
func Unavailable(err error) bool { return connect.CodeOf(err) == connect.CodeUnavailable }

// withoutCode makes the error of a call read without its code, which means nothing to users.
func withoutCode(err error) error {
	if answer, ok := errors.AsType[*connect.Error](err); ok {
		return callError{answer}
	}
	return err
}

type callError struct{ err *connect.Error }

func (e callError) Error() string { return e.err.Message() }
func (e callError) Unwrap() error { return e.err }
