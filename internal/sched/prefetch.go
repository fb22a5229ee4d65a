package sched

import (
	"cmp"
	"slices"
	"time"
)

// While tasks are short, a worker prefetches: it holds more claims than it has slots, so that the slots stay busy while
// its reports travel to the store and new claims travel back.
const (
	shortTask   = 50 * time.Millisecond
	roundTrip   = 40 * time.Millisecond
	maxPrefetch = 64
	// longWait is how old a claim must be to show that the worker's tasks are no longer reused ones.
	longWait = time.Second
)

// mayPrefetch reports whether a worker with no free slot may have another claim. It may not while it runs another
// job's tasks, which may be long, or if it could run those of a job that would then never find a slot free.
func (s *Scheduler) mayPrefetch(b *batch, o *offer, w *worker, offers []*offer) bool {
	competes := func(other *offer) bool {
		return other != o && other.job.priority() >= o.job.priority() && w.canRun(other.job, other.stage)
	}
	return b.active(w) < int(w.Slots)*(1+s.prefetchDepth(o)) && !b.runsIsolated(w) && !slices.ContainsFunc(offers, competes) &&
		!slices.ContainsFunc(w.claims, func(c *claim) bool { return c.job != o.job && c.report == nil }) &&
		!slices.ContainsFunc(b.assigned[w], func(st *stage) bool { return st != o.stage })
}

// prefetchDepth is how many claims a slot may hold beyond the one that it runs. Near a stage's end, or a job's limit,
// it is none, so that no task waits behind another while a slot elsewhere is free.
func (s *Scheduler) prefetchDepth(o *offer) int {
	st, slots := o.stage, max(s.slots, 1)
	winners := int64(st.winners) // Those that were reused count as taking no time.
	if winners == 0 || st.totals.busy > winners*int64(shortTask) || st.stoppedPrefetch {
		return 0
	}
	meanTime := max(st.totals.busy/winners, 1)
	perRoundTrip := int(int64(roundTrip)/meanTime) + 1
	halfOfShare := (st.unclaimed() - o.assigned) / (2 * slots)
	depth := min(perRoundTrip, halfOfShare, maxPrefetch)
	if o.job.isLimited() {
		depth = min(depth, int(o.job.Spec.Policy.MaxRunning)/slots-1)
	}
	return max(depth, 0)
}

// recallFor takes prefetched claims of lower priority back from the workers that could run the offer's tasks. They may be
// far longer than those before them, and each slot that came free would go to one. Only a worker knows which claims it
// has not started, so it is asked to hand them back. If that reply is lost, the next scan asks again.
func (s *Scheduler) recallFor(o *offer, now int64) {
	j, st := o.job, o.stage
	if j.priority() == s.lowestPriority() || now-st.recalledAt < int64(scanEvery) {
		return
	}
	st.recalledAt = now
	s.recallFrom(func(w *worker) bool {
		return w.claims[len(w.claims)-1].job.priority() < j.priority() && w.canRun(j, st)
	})
}

// recallAfterReuse takes back the claims that were prefetched because a stage's tasks were being reused, once they wait
// long. Reused tasks say nothing of the others, which may take hours. The stage then prefetches no more, so that its tasks
// do not go back and forth.
func (s *Scheduler) recallAfterReuse(now int64) {
	if now-s.waitsScannedAt < int64(scanEvery) {
		return
	}
	s.waitsScannedAt = now
	s.recallFrom(func(w *worker) bool {
		oldest, newest := w.claims[0], w.claims[len(w.claims)-1]
		st := newest.job.stages[newest.Stage]
		if st.totals.reused == 0 || now-oldest.ClaimedAt < int64(longWait) {
			return false
		}
		st.stoppedPrefetch = true
		return true
	})
}

// recallFrom asks the chosen workers, of those with claims beyond their slots, to hand these back.
func (s *Scheduler) recallFrom(chosen func(*worker) bool) {
	var recalled []*worker
	for w := range s.prefetching {
		if w.active <= int(w.Slots) {
			delete(s.prefetching, w)
		} else if chosen(w) {
			recalled = append(recalled, w)
		}
	}
	slices.SortFunc(recalled, func(a, b *worker) int { return cmp.Compare(a.Id, b.Id) })
	for _, w := range recalled {
		w.recall, w.hasUpdate = true, true
		s.wake(w)
	}
}
