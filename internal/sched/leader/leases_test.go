package leader

import (
	"slices"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// renewAndWait renews each group of leases in turn, and lets a second pass after each. It returns the leases that have
// expired by the end of each second.
func renewAndWait(tracker *leaseTracker, groups ...[]int64) (expired [][]int64) {
	for _, renewed := range groups {
		for _, lease := range renewed {
			tracker.renew(lease)
		}
		var last []int64
		for range time.Second / LeaseTickEvery {
			last = tracker.tick(tracker.lastTick.Add(LeaseTickEvery))
		}
		expired = append(expired, last)
	}
	return expired
}

func TestALeaseExpiresAfterItsTicksOfSilence(t *testing.T) {
	tracker := newLeaseTracker(nil, time.Second, time.Time{})
	tracker.add(1)
	tracker.add(2)
	testkit.Equal(t, renewAndWait(tracker, nil, []int64{1}, nil), [][]int64{nil, {2}, {1, 2}})

	(&Loop{leases: tracker}).Revoked(2)
	testkit.Equal(t, tracker.renew(2), false)
	testkit.Equal(t, tracker.tick(tracker.lastTick.Add(LeaseTickEvery)), []int64{1})
}

func TestANewLeaderWaitsWhileWorkersKeepComingBack(t *testing.T) {
	tracker := newLeaseTracker([]int64{1, 2, 3, 4}, time.Second, time.Time{})
	testkit.Equal(t, renewAndWait(tracker, nil, []int64{1}, []int64{2}, []int64{3}, []int64{1, 2}), [][]int64{nil, nil, nil, nil, {3, 4}})
}

func TestNewWorkersDoNotKeepADeadOneAlive(t *testing.T) {
	tracker := newLeaseTracker([]int64{1}, time.Second, time.Time{})
	renewAndWait(tracker, nil)
	tracker.join(2)
	testkit.Equal(t, renewAndWait(tracker, []int64{2}), [][]int64{{1}})
}

func TestALeadersShortPausesAreNotItsWorkersSilence(t *testing.T) {
	tracker := newLeaseTracker(nil, time.Second, time.Time{})
	tracker.add(1)
	for range time.Second / LeaseTickEvery {
		testkit.Equal(t, tracker.tick(tracker.lastTick.Add(longPause)), nil)
	}
	testkit.Equal(t, tracker.tick(tracker.lastTick.Add(longPause)), []int64{1})
}

func TestALeaderThatWakesWaitsAsANewOneDoes(t *testing.T) {
	tracker := newLeaseTracker(nil, time.Second, time.Time{})
	for lease := range int64(4) {
		tracker.add(lease + 1)
	}
	testkit.Equal(t, tracker.tick(tracker.lastTick.Add(time.Minute)), nil)
	testkit.Equal(t, renewAndWait(tracker, nil, []int64{1}, []int64{2}, []int64{3}, []int64{1, 2}), [][]int64{nil, nil, nil, nil, {3, 4}})
}

// lifetime returns for how long a leader keeps a silent worker's lease of 5 s, while joins(n) workers join in tick n.
func lifetime(joins func(tick int) int) time.Duration {
	const silent = 1
	var now time.Time
	loop := New(Config{LeaseTTL: 5 * time.Second}, now)
	loop.Granted(nil, silent)
	lease := int64(silent)
	for tick := range 1000 {
		for range joins(tick) {
			lease++
			loop.Granted(nil, lease)
		}
		now = now.Add(LeaseTickEvery)
		if slices.Contains(loop.TickLeases(now), silent) {
			break
		}
	}
	return now.Sub(time.Time{})
}

func TestSilenceCountsSlowlyOnlyWhileManyWorkersJoin(t *testing.T) {
	during := func(ticks, joins int) func(int) int {
		return func(tick int) int {
			if tick < ticks {
				return joins
			}
			return 0
		}
	}
	inBursts := func(tick int) int { return during(1, 50)(tick % 12) }
	for name, test := range map[string]struct {
		joins       func(int) int
		least, most time.Duration
	}{
		"none":                     {during(0, 0), 5250 * time.Millisecond, 5250 * time.Millisecond},
		"eight a second, for good": {during(1000, 2), 5250 * time.Millisecond, 5250 * time.Millisecond},
		"1,000 in one tick":        {during(1, 1000), 9 * time.Second, 11 * time.Second},
		"1,000 in 25 s":            {during(100, 10), 30 * time.Second, 35 * time.Second},
		"50 every 3 s, for good":   {inBursts, 30 * time.Second, 42 * time.Second},
		"400 a second, for good":   {during(1000, 100), 30 * time.Second, 42 * time.Second},
	} {
		if got := lifetime(test.joins); got < test.least || got > test.most {
			t.Errorf("%s: the lease lasted %v, and should last from %v to %v", name, got, test.least, test.most)
		}
	}
}
