package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
)

const (
	firstBackOff   = 25 * time.Millisecond
	longestBackOff = 500 * time.Millisecond
)

// A transfer is the part of a fetch that one holder serves.
type transfer struct {
	*fetch
	shuffleDir, address string
	// segments indexes its winners. done of them have been dealt with, and got is how many bytes of the next have come.
	segments []int
	done     int
	received int64
	// progressAt is when either last rose.
	progressAt time.Time
	// unreachable is why it was given up, though its worker has a lease.
	unreachable string
}

// A localError is trouble with Order.Into, which no other request can help.
type localError struct{ error }

// run makes requests until it has everything, or knows that it cannot. Its only error is a local one.
func (t *transfer) run(ctx context.Context) error {
	t.progressAt = time.Now()
	for wait := firstBackOff; t.done < len(t.segments) && ctx.Err() == nil; {
		before := t.progressAt
		err := t.request(ctx)
		if local, ok := errors.AsType[localError](err); ok {
			return fmt.Errorf("cannot keep the map output that was fetched: %w", local.error)
		}
		if t.progressAt != before {
			wait = firstBackOff
			t.unreachableAt.Delete(t.address)
		} else if err != nil && ctx.Err() == nil && t.shouldGiveUp(ctx, err) {
			t.fail()
			break
		}
		if err != nil {
			t.OnProgress() // The wait has a limit of its own, or else is for a coordinator.
			pause(ctx, wait)
			wait = min(2*wait, longestBackOff)
		}
	}
	return nil
}

// shouldGiveUp decides about a request that has brought nothing. Only a leader can tell a dead worker from a network's fault.
func (t *transfer) shouldGiveUp(ctx context.Context, failure error) bool {
	cause := rpc.WorkerFault(failure)
	if said, ok := errors.AsType[badReply](failure); ok {
		cause = said.Error()
	}
	last, known := t.unreachableAt.Load(t.address)
	switch address, err := t.LookUpAddress(ctx, t.shuffleDir); {
	case err != nil:
	case address == "":
		for _, i := range t.segments {
			t.losses[i] = fmt.Sprintf("its worker is gone, and %s %s", t.address, cause)
		}
		return true
	case address != t.address:
		t.address, t.progressAt = address, time.Now()
	case time.Since(t.progressAt) >= t.unreachableTimeout || known && time.Since(last.(time.Time)) < unreachableMemory:
		t.unreachableAt.Store(t.address, time.Now())
		t.unreachable = cause
		return true
	}
	return false
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
