package coord

import (
	"slices"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// callRoll lets a lease of a second pass for each of calls, which are the leases that are heard before it. It returns
// those that are over after each.
func callRoll(r *roll, calls ...[]int64) (over [][]int64) {
	for _, heard := range calls {
		for _, lease := range heard {
			r.hear(lease)
		}
		var last []int64
		for range time.Second / roundEvery {
			last = r.next(r.began.Add(roundEvery))
		}
		over = append(over, slices.Sorted(slices.Values(last)))
	}
	return over
}

func TestALeaseIsOverAfterItsRoundsOfSilence(t *testing.T) {
	r := newRoll(nil, time.Second, time.Time{})
	r.add(1)
	r.add(2)
	testkit.Equal(t, callRoll(r, nil, []int64{1}, nil), [][]int64{nil, {2}, {1, 2}})

	r.remove(2)
	testkit.Equal(t, r.hear(2), false)
	testkit.Equal(t, r.next(r.began.Add(roundEvery)), []int64{1})
}

func TestANewLeaderWaitsWhileWorkersKeepComingBack(t *testing.T) {
	r := newRoll([]int64{1, 2, 3, 4}, time.Second, time.Time{})
	testkit.Equal(t, callRoll(r, nil, []int64{1}, []int64{2}, []int64{3}, []int64{1, 2}), [][]int64{nil, nil, nil, nil, {3, 4}})
}

func TestNewWorkersDoNotKeepADeadOneAlive(t *testing.T) {
	r := newRoll([]int64{1}, time.Second, time.Time{})
	callRoll(r, nil)
	r.add(2)
	testkit.Equal(t, callRoll(r, []int64{2}), [][]int64{{1}})
}

func TestALeadersShortPausesAreNotItsWorkersSilence(t *testing.T) {
	r := newRoll(nil, time.Second, time.Time{})
	r.add(1)
	for range time.Second / roundEvery {
		testkit.Equal(t, r.next(r.began.Add(longSleep)), nil)
	}
	testkit.Equal(t, r.next(r.began.Add(longSleep)), []int64{1})
}

func TestALeaderThatWakesWaitsAsANewOneDoes(t *testing.T) {
	r := newRoll(nil, time.Second, time.Time{})
	for lease := range int64(4) {
		r.add(lease + 1)
	}
	testkit.Equal(t, r.next(r.began.Add(time.Minute)), nil)
	testkit.Equal(t, callRoll(r, nil, []int64{1}, []int64{2}, []int64{3}, []int64{1, 2}), [][]int64{nil, nil, nil, nil, {3, 4}})
}
