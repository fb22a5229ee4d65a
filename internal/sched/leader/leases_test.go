package leader

import (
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
	tracker.add(2)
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
