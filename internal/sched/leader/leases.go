package leader

import (
	"slices"
	"time"
)

const (
	// LeaseTickEvery is how often the driver calls TickLeases. It drops the ticks that its process was not awake for.
	LeaseTickEvery = 250 * time.Millisecond
	// longPause is a gap between ticks after which workers may have closed their connections to this leader.
	longPause = 3 * time.Second
	// joinsPerTick is how many joins make one tick busy. Fewer than that within a tick delay no call.
	joinsPerTick = 4
	// busyTicksPerTick is how many busy ticks count as one. They do count, so that a fleet whose workers keep crashing
	// and starting again cannot keep a dead worker's lease for ever.
	busyTicksPerTick = 8
)

// TickLeases returns the leases whose workers have been silent for too long, in order. The driver revokes them, and
// tells Revoked of each that it could. The others are returned again.
func (l *Loop) TickLeases(now time.Time) (expired []int64) {
	// No call is answered during a slow write, so a new worker cannot learn which lease to renew, and is not to blame.
	if l.waitsFor == writeResult && now.Sub(l.waitingSince) > Hold {
		l.arrived = slices.DeleteFunc(l.arrived, call.abandoned) // They would pile up for as long as a disk hangs.
		return nil
	}
	return l.leases.tick(now)
}

// Revoked says that the store has ended a lease.
func (l *Loop) Revoked(lease int64) { delete(l.leases.renewed, lease) }

// A leaseTracker decides when a worker's silence ends its lease. It counts the ticks that the leader was awake for.
// If it went by the clock, as etcd does, a leader that had been paused would wake to find that every lease had expired.
type leaseTracker struct {
	// ticks is the number of the present tick, and ttlTicks is how many a worker may be silent for.
	ticks, ttlTicks int64
	lastTick        time.Time
	// renewed has the tick of each lease's last renewal, or notReconnected.
	renewed map[int64]int64
	// graceFrom is the last tick in which a worker reconnected, and silence counts only from then. A large cluster
	// takes longer than a lease to reconnect, and a worker that waits its turn is not dead.
	graceFrom int64
	// recentJoins counts the joins that have not yet made a tick busy, and busyTicks the ticks that have been busy.
	recentJoins, busyTicks int64
}

// notReconnected marks a lease whose worker has not called since the term began, or since a long pause.
const notReconnected = 0

func newLeaseTracker(leases []int64, ttl time.Duration, now time.Time) *leaseTracker {
	t := &leaseTracker{ticks: 1, ttlTicks: int64(ttl / LeaseTickEvery), lastTick: now, renewed: map[int64]int64{}}
	for _, lease := range leases {
		t.add(lease)
	}
	t.awaitReconnects()
	return t
}

func (t *leaseTracker) awaitReconnects() {
	t.graceFrom = t.ticks
	for lease := range t.renewed {
		t.renewed[lease] = notReconnected
	}
}

func (t *leaseTracker) add(lease int64) { t.renewed[lease] = t.ticks }

// join adds a new worker's lease. However many join, the ticks are busy for at most a lease's time after the last.
func (t *leaseTracker) join(lease int64) {
	t.add(lease)
	t.recentJoins = min(t.recentJoins+1, t.ttlTicks*joinsPerTick)
}

// tickCounts slows the count while many workers join. Their handshakes then delay all calls. A worker whose call
// times out tries the other coordinators, and there waits behind those handshakes too, which may take longer than a lease.
func (t *leaseTracker) tickCounts() bool {
	if t.recentJoins < joinsPerTick {
		t.recentJoins = 0
		return true
	}
	t.recentJoins -= joinsPerTick
	t.busyTicks++
	return t.busyTicks%busyTicksPerTick == 0
}

// renew reports whether the lease is tracked.
func (t *leaseTracker) renew(lease int64) bool {
	last, tracked := t.renewed[lease]
	if !tracked {
		return false
	}
	t.renewed[lease] = t.ticks
	if last == notReconnected {
		t.graceFrom = t.ticks
	}
	return true
}

func (t *leaseTracker) tick(now time.Time) (expired []int64) {
	if t.tickCounts() {
		t.ticks++
	}
	if now.Sub(t.lastTick) > longPause {
		t.awaitReconnects()
	}
	t.lastTick = now
	for lease, last := range t.renewed {
		if t.ticks-max(last, t.graceFrom) > t.ttlTicks {
			expired = append(expired, lease)
		}
	}
	slices.Sort(expired)
	return expired
}
