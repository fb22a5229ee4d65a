package s3

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"
)

const (
	// firstPatience is for an address that has never answered, and is more likely wrong than down.
	firstPatience = 2 * time.Second
	noteEvery     = 200 * time.Millisecond
)

type waitingKey struct{}

// WhileWaiting has a call that takes a while say so again and again. No call waits for ever.
func WhileWaiting(ctx context.Context, note func()) context.Context {
	return context.WithValue(ctx, waitingKey{}, note)
}

func noteWaiting(ctx context.Context) (stop func()) {
	note, ok := ctx.Value(waitingKey{}).(func())
	if !ok {
		return func() {}
	}
	done := make(chan struct{})
	timer := time.AfterFunc(noteEvery, func() {
		for {
			note()
			select {
			case <-done:
				return
			case <-time.After(noteEvery):
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
		note()
	}
}

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, MaxInterval: 5 * time.Second, Multiplier: 2, RandomizationFactor: 0.5}
}

func (c *Client) pause(ctx context.Context, d time.Duration) error {
	if c.sleep != nil {
		c.sleep(d)
		return nil
	}
	defer noteWaiting(ctx)()
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// call tries an operation until it succeeds, fails for good, or has kept failing for the client's patience.
// So it must be safe to repeat, even if it took effect.
func (c *Client) call(ctx context.Context, op, url string, try func(core *minio.Core, bucket, key string) error) error {
	if c.before != nil {
		c.before(op, url)
	}
	defer noteWaiting(ctx)()
	bucket, key := split(url)
	pauses := newBackOff()
	var since time.Time
	for tries := 1; ctx.Err() == nil; tries++ {
		err := c.tryInRegion(ctx, bucket, func(core *minio.Core) error { return try(core, bucket, key) })
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			continue
		case !passing(err):
			return fmt.Errorf("cannot %s %s: %w", op, url, c.explain(ctx, err))
		case tries == 1:
			since = time.Now()
		}
		patience := c.patience
		if unreachable(err) && !c.answered.Load() {
			patience = min(patience, firstPatience)
		}
		if time.Since(since) > patience {
			return fmt.Errorf("cannot %s %s: %w after %d tries: %w", op, url, ErrUnanswered, tries, c.explain(ctx, err))
		}
		if err := c.pause(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
	return ctx.Err()
}
