package coord

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	roundEvery = 250 * time.Millisecond
	// longSleep is a pause after which workers may have hung up on their leader.
	longSleep     = 3 * time.Second
	revokedAtOnce = 16
)

// A roll decides when a worker's silence ends its lease. It counts the rounds that the leader was awake for, not time:
// by the clock, as etcd goes, a leader that stood still would wake to find every lease over.
type roll struct {
	mu sync.Mutex
	// round is the present one, and limit how many a worker may be silent for.
	round, limit int64
	// began is when the present round did.
	began time.Time
	// heard has each lease's last round, which is 0 while its worker has yet to call a leader that is new or has woken.
	heard map[int64]int64
	// excused is the last round in which a worker first called. A large fleet takes more than a lease to connect anew,
	// and one that waits its turn is not dead, so silence counts only from then.
	excused int64
}

func newRoll(leases []int64, ttl time.Duration, now time.Time) *roll {
	r := &roll{round: 1, limit: int64(ttl / roundEvery), began: now, heard: map[int64]int64{}}
	r.expect(slices.Values(leases))
	return r
}

// expect waits for these workers to connect anew.
func (r *roll) expect(leases iter.Seq[int64]) {
	r.excused = r.round
	for lease := range leases {
		r.heard[lease] = 0
	}
}

func (r *roll) add(lease int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard[lease] = r.round
}

func (r *roll) remove(lease int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.heard, lease)
}

// hear renews a lease, and reports whether it is on the roll.
func (r *roll) hear(lease int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, listed := r.heard[lease]
	if !listed {
		return false
	}
	r.heard[lease] = r.round
	if last == 0 {
		r.excused = r.round
	}
	return true
}

// next begins a round, and returns the leases that are over.
func (r *roll) next(now time.Time) (over []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.round++
	if now.Sub(r.began) > longSleep {
		r.expect(maps.Keys(r.heard))
	}
	r.began = now
	for lease, last := range r.heard {
		if r.round-max(last, r.excused) > r.limit {
			over = append(over, lease)
		}
	}
	return over
}

// keepRoll ends the leases of silent workers until stop is called. It takes the store's leases, not the workers', so
// that one which was granted and never used ends too.
func (t *term) keepRoll(ttl time.Duration) (stop func(), err error) {
	leases, err := t.store.Leases(t.ctx)
	if err != nil {
		return nil, err
	}
	t.roll = newRoll(leases, ttl, time.Now())
	ctx, cancel := context.WithCancel(t.ctx)
	var calling sync.WaitGroup
	calling.Go(func() {
		rounds := time.NewTicker(roundEvery) // It drops the ticks that nobody was awake for.
		defer rounds.Stop()
		for {
			select {
			case <-rounds.C:
				if !t.waitsForDisk() {
					t.endLeases(ctx, t.roll.next(time.Now())...)
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); calling.Wait() }, nil
}

// waitsForDisk reports a slow write. No call is answered meanwhile, so a new worker cannot learn which lease to renew.
func (t *term) waitsForDisk() bool {
	began := t.writeBegan.Load()
	return began != nil && time.Since(*began) > hold
}

// endLeases leaves on the roll those that it cannot end now.
func (t *term) endLeases(ctx context.Context, leases ...int64) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(revokedAtOnce)
	for _, lease := range leases {
		group.Go(func() error {
			err := t.Revoke(ctx, lease)
			if err == nil {
				t.roll.remove(lease)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.log.Debug("cannot end a lease yet", "error", err)
	}
}
