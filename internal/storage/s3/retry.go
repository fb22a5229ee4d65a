package s3

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"
)

const (
	// retryUnreachedFor is for an address that has never answered, and is more likely wrong than down.
	retryUnreachedFor = 2 * time.Second
	reportEvery       = 200 * time.Millisecond
)

type waitingKey struct{}

// WhileWaiting has the client call report again and again while a request or a pause lasts. That is no sign of a hang,
// since the client gives up by itself.
func WhileWaiting(ctx context.Context, report func()) context.Context {
	return context.WithValue(ctx, waitingKey{}, report)
}

func reportWaiting(ctx context.Context) (stop func()) {
	report, ok := ctx.Value(waitingKey{}).(func())
	if !ok {
		return func() {}
	}
	done := make(chan struct{})
	timer := time.AfterFunc(reportEvery, func() {
		for {
			report()
			select {
			case <-done:
				return
			case <-time.After(reportEvery):
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
		report()
	}
}

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, MaxInterval: 5 * time.Second, Multiplier: 2, RandomizationFactor: 0.5}
}

func sleep(ctx context.Context, d time.Duration) error {
	defer reportWaiting(ctx)()
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// call tries an operation until it succeeds, fails for good, or has kept failing for c.retryFor.
// So the operation must be safe to repeat, even if it took effect.
func (c *Client) call(ctx context.Context, op, url string, try func(core *minio.Core, bucket, key string) error) error {
	defer reportWaiting(ctx)()
	bucket, key := split(url)
	pauses := newBackOff()
	var firstFailure time.Time
	for tries := 1; ctx.Err() == nil; tries++ {
		err := c.tryInRegion(ctx, bucket, func(core *minio.Core) error { return try(core, bucket, key) })
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			continue
		case !isTransient(err):
			return fmt.Errorf("cannot %s %s: %w", op, url, c.explain(ctx, err))
		case tries == 1:
			firstFailure = time.Now()
		}
		limit := c.retryFor
		if unreachable(err) && !c.transport.answered.Load() {
			limit = min(limit, retryUnreachedFor)
		}
		if time.Since(firstFailure) > limit {
			return fmt.Errorf("cannot %s %s: %w after %d tries: %w", op, url, ErrUnanswered, tries, c.explain(ctx, err))
		}
		if err := c.settings.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
	return ctx.Err()
}
