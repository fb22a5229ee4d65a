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
	if st.ran() == 0 || st.totals.busy > st.ran()*int64(shortTask) {
		return 0
	}
	meanTime := max(st.totals.busy/st.ran(), 1)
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
	var recalled []*worker
	for w := range s.prefetching {
		if w.active <= int(w.Slots) {
			delete(s.prefetching, w)
		} else if w.claims[len(w.claims)-1].job.priority() < j.priority() && w.canRun(j, st) {
			recalled = append(recalled, w)
		}
	}
	slices.SortFunc(recalled, func(a, b *worker) int { return cmp.Compare(a.Id, b.Id) })
	for _, w := range recalled {
		w.recall, w.hasUpdate = true, true
		s.wake(w)
	}
}
