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

// A transfer fetches the segments that are in one shuffle directory. After a broken request it resumes where it
// stopped.
type transfer struct {
	*fetch
	shuffleDir, address string
	// segments holds indexes of Winners. The first done of them are finished, and received bytes of the next have come.
	segments []int
	done     int
	received int64
	// progressAt is when done or received last rose.
	progressAt time.Time
	// unreachable says why the transfer was given up although the worker has a lease, or is "".
	unreachable string
}

// A localError is a failure to write to Request.Into, which asking again cannot mend.
type localError struct{ error }

// run makes requests until it has every segment or gives up. It returns an error only if it cannot write them locally.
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
		} else if err != nil && ctx.Err() == nil {
			gaveUp := t.diagnose(ctx, err)
			if gaveUp {
				t.fail()
				break
			}
		}
		if err != nil {
			t.OnProgress() // This is no stall: the wait has its own time-out, or is for a coordinator.
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
			wait = min(2*wait, longestBackOff)
		}
	}
	return nil
}

// diagnose follows a request that received nothing. It asks the leader whether the worker is dead, has moved or cannot
// be reached, records the answer, and reports whether to give up.
func (t *transfer) diagnose(ctx context.Context, failure error) (giveUp bool) {
	cause := rpc.WorkerFault(failure)
	if bad, ok := errors.AsType[badReply](failure); ok {
		cause = bad.Error()
	}
	last, known := t.unreachableAt.Load(t.address)
	address, err := t.LookUpAddress(ctx, t.shuffleDir)
	switch {
	case err != nil:
	case address == "":
		for _, i := range t.segments {
			t.lossReasons[i] = fmt.Sprintf("its worker is gone, and %s %s", t.address, cause)
		}
		return true
	case address != t.address:
		t.address = address
		t.progressAt = time.Now()
	case time.Since(t.progressAt) >= t.unreachableTimeout || known && time.Since(last.(time.Time)) < unreachableMemory:
		t.unreachableAt.Store(t.address, time.Now())
		t.unreachable = cause
		return true
	}
	return false
}
