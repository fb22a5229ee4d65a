package client

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
	"github.com/cenkalti/backoff/v5"
)

// How long a call is sent again while no coordinator is available.
const (
	// localPatience is long, since all that can be amiss is a busy machine.
	localPatience = time.Minute
	// RetryTimeout outlasts a few of a cluster's elections.
	RetryTimeout = 8 * time.Second
	forever      = 0
)

func patience(link Conn) time.Duration {
	if link.Autonomous() {
		return RetryTimeout
	}
	return localPatience
}

// Call sends a request until it is answered, or the link's patience ends. Every call of the service is safe to send twice.
func Call[Request, Response any](ctx context.Context, link Conn,
	method func(Service, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	return Resend(ctx, patience(link), func() (*Response, error) { return Try(ctx, link, method, request) })
}

// Try sends a request once.
func Try[Request, Response any](ctx context.Context, link Conn,
	method func(Service, context.Context, *Request) (*Response, error), request *Request,
) (response *Response, err error) {
	err = link.Call(ctx, func(ctx context.Context, service Service) (err error) {
		response, err = method(service, ctx, request)
		return err
	})
	return response, err
}

// Resend tries again while no coordinator is available. The first pauses are short, like a planned change of leader.
func Resend[T any](ctx context.Context, patience time.Duration, try func() (T, error)) (none T, err error) {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 2 * time.Millisecond, Multiplier: 1.5, MaxInterval: 250 * time.Millisecond, RandomizationFactor: 0.5,
	}
	response, err := backoff.Retry(ctx, func() (T, error) {
		response, err := try()
		if err != nil && !Unavailable(err) {
			err = backoff.Permanent(err)
		}
		return response, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(patience))

	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		return none, ctx.Err()
	case connect.CodeOf(err) == connect.CodeNotFound:
		return none, ErrNoJob
	}
	return none, plain(err)
}

// Unavailable reports whether a call got no answer from a leader. It may still have been carried out.
func Unavailable(err error) bool { return connect.CodeOf(err) == connect.CodeUnavailable }

// plain makes the error of a call read without its code, which means nothing to users.
func plain(err error) error {
	if answer, ok := errors.AsType[*connect.Error](err); ok {
		return callError{answer}
	}
	return err
}

type callError struct{ err *connect.Error }

func (e callError) Error() string { return e.err.Message() }
func (e callError) Unwrap() error { return e.err }
