package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// While tasks are short, a worker prefetches: it holds more claims than it has slots, so that the slots stay busy while
// its reports travel to the store and new claims travel back.
const (
	shortTask   = 50 * time.Millisecond
	roundTrip   = 40 * time.Millisecond
	maxPrefetch = 64
)

// An offer is a job's current stage, while a batch is being filled with claims of its tasks.
type offer struct {
	job   *jobState
	stage *stage
	// assigned counts the job's claims in the batch.
	assigned int
}

// planClaims assigns tasks to the waiting workers, one each in turn. It reports whether the slots that are left may be
// used for backup attempts.
func (s *Scheduler) planClaims(b *batch) bool {
	var offers []*offer
	for _, j := range s.running {
		st := j.currentStage()
		if st != nil && st.mayHaveWork() && b.jobs[j] != closedForBatch && !j.AwaitsUpload && !s.exceedsSpace(j) {
			st.offeredAt = cmp.Or(st.offeredAt, b.now)
			offers = append(offers, &offer{job: j, stage: st})
		} else if b.jobs[j] != noChanges && j.active == 0 {
			// Once this batch is stored, the job will want the slot that it has just freed. No other job may take it.
			return false
		}
	}

	// The workers that declined have waited longest, so they come first, but each stage goes to them only now and then.
	due := slices.DeleteFunc(slices.Clone(offers), func(o *offer) bool { return b.now-o.stage.reofferedAt < int64(scanEvery) })
	for n := s.declined.Len(); n > 0 && len(due) > 0 && !b.full(); n-- {
		due = s.offerTo(b, s.declined.Front().Value.(*worker), due, false)
	}
	if b.full() {
		return true
	}
	for _, o := range due {
		o.stage.reofferedAt = b.now
	}

	offers = b.remaining(offers)
	for s.idle.Len() > 0 && len(offers) > 0 && !b.full() {
		prefetch := len(offers) == 1 // With two jobs, the second would never find a free slot.
		offers = s.offerTo(b, s.idle.Front().Value.(*worker), offers, prefetch)
	}
	return true
}

// offerTo gives the worker at most one task, and returns the offers that are left. The job with the fewest claims is
// tried first, and jobs with equally many take turns.
func (s *Scheduler) offerTo(b *batch, w *worker, offers []*offer, prefetch bool) []*offer {
	slices.SortStableFunc(offers, func(x, y *offer) int {
		return cmp.Or(cmp.Compare(x.job.active+x.assigned, y.job.active+y.assigned), cmp.Compare(x.job.lastClaim, y.job.lastClaim))
	})
	assigned := false
	for _, o := range offers {
		if b.hasFreeSlot(w) || prefetch && s.mayPrefetch(b, o, w) {
			assigned = s.assign(b, o, w)
		}
		if assigned {
			break
		}
	}
	offers = b.remaining(offers)
	switch {
	case assigned:
		w.moveTo(&s.idle)
	case !b.hasFreeSlot(w) || w.draining():
		w.moveTo(nil)
	case len(offers) > 0: // Otherwise it has declined nothing, and keeps its turn.
		w.moveTo(&s.declined)
	}
	return offers
}

// remaining drops the offers that can add no more claims to the batch.
func (b *batch) remaining(offers []*offer) []*offer {
	return slices.DeleteFunc(offers, func(o *offer) bool { return !o.stage.mayHaveWork() || b.jobs[o.job] == closedForBatch })
}

// active counts the worker's unreported claims, with those in the batch.
func (b *batch) active(w *worker) int { return w.active + len(b.assigned[w]) }

func (b *batch) hasFreeSlot(w *worker) bool { return b.active(w) < int(w.Slots) && !b.runsIsolated(w) }

func (b *batch) runsIsolated(w *worker) bool { return w.isolated > 0 || b.isolatedWorkers[w] }

// assign claims one of the offer's tasks for the worker, if it should have one, and reports whether it did.
func (s *Scheduler) assign(b *batch, o *offer, w *worker) bool {
	j, st := o.job, o.stage
	if !s.isEligible(w, j, st) || j.backoffs[w.Id].blocksRetries(b.now) || s.waitsForFasterWorkers(o, w, b.now) {
		return false
	}
	seals := st.Kind == model.Stage_KIND_COMMIT && !j.Sealed && !j.checksFirst(st)
	if seals && b.jobs[j] != noChanges {
		b.jobs[j] = closedForBatch
		return false
	}
	n, ok := s.takeTask(b, j, st, w)
	if !ok {
		return false
	}
	o.assigned++
	change := s.newClaim(b, j, st, n, 0, w)
	if seals {
		j.seal(&change, st)
		return b.addJobChange(j, change)
	}
	b.addTaskChange(j, &st.tasks[n], change)
	return true
}

// takeTask picks the worker's next task: a suspect if the worker is empty, or else a retry, or else a fresh task.
func (s *Scheduler) takeTask(b *batch, j *jobState, st *stage, w *worker) (int32, bool) {
	fits := func(t *task) bool { return !b.tasks[t] && !s.betterElsewhere(j, st, t, w) }
	var suspect *task
	if j.isolated == 0 && !b.isolatedJobs[j] { // A job runs one suspect at a time.
		suspect = st.nextSuspect(fits)
	}
	switch {
	case suspect != nil && b.active(w) == 0 && (!w.reserved || j.reserved[w]):
		j.releaseWorkers()
		return st.takeRequeued(b, func(t *task) bool { return t == suspect })
	case w.reserved:
		return 0, false
	case suspect != nil && (w.active == 0 || suspect.deaths().isolated > 0):
		// The job's other tasks may kill workers too. They wait if another job has just taken this empty worker from
		// the suspect, or if the suspect has already lost a worker that ran nothing else.
		return 0, false
	}
	n, ok := st.takeRequeued(b, func(t *task) bool { return !t.isSuspect() && fits(t) })
	if ok || j.backoffs[w.Id].inForce(b.now) {
		return n, ok
	}
	return st.takeFresh(b)
}

// mayPrefetch reports whether a worker with no free slot may have another claim. It may not while it runs another
// job's tasks, which may be long.
func (s *Scheduler) mayPrefetch(b *batch, o *offer, w *worker) bool {
	return b.active(w) < int(w.Slots)*(1+s.prefetchDepth(o)) && !b.runsIsolated(w) &&
		!slices.ContainsFunc(w.claims, func(c *claim) bool { return c.job != o.job && c.report == nil }) &&
		!slices.ContainsFunc(b.assigned[w], func(j *jobState) bool { return j != o.job })
}

// prefetchDepth is how many claims a slot may hold beyond the one that it runs. Near a stage's end it is none, so that
// no task waits behind another while a slot elsewhere is free.
func (s *Scheduler) prefetchDepth(o *offer) int {
	st := o.stage
	if st.winners == 0 || st.totals.busy > int64(st.winners)*int64(shortTask) {
		return 0
	}
	meanTime := max(st.totals.busy/int64(st.winners), 1)
	perRoundTrip := int(int64(roundTrip)/meanTime) + 1
	halfOfShare := (st.unclaimed() - o.assigned) / (2 * max(s.slots, 1))
	return max(min(perRoundTrip, halfOfShare, maxPrefetch), 0)
}

// betterElsewhere reports whether the task has failed on this worker, and there is another on which it has not.
func (s *Scheduler) betterElsewhere(j *jobState, st *stage, t *task, w *worker) bool {
	if !t.history.failedOn(w.Id) {
		return false
	}
	for _, other := range s.workers {
		if s.isEligible(other, j, st) && !t.history.failedOn(other.Id) {
			return true
		}
	}
	return false
}

// newClaim returns the change that claims task n for the worker. copyIndex is 0, or 1 for a backup attempt.
func (s *Scheduler) newClaim(b *batch, j *jobState, st *stage, n, copyIndex int32, w *worker) model.Change {
	b.assigned[w] = append(b.assigned[w], j)
	s.serial++
	j.lastClaim = s.serial
	c := &model.Claim{
		Job: j.Id, Stage: st.index, Task: n, Copy: copyIndex, Attempt: model.AttemptName(s.fence, s.serial), Worker: w.Id,
		Revision: j.Revision, InputsVersion: j.inputsVersion(st), ClaimedAt: b.now, Isolated: st.tasks[n].isSuspect(),
		Check: j.checksFirst(st), WithFiles: st.Kind == model.Stage_KIND_COMMIT && j.withFiles(),
	}
	if c.Isolated {
		b.isolatedWorkers[w] = true
		b.isolatedJobs[j] = true
	}
	return model.Change{
		Verb: "claim",
		If: []model.Compare{
			w.unchanged(), // Without this, a put on a lease that has ended would make etcd fail the whole batch.
			{Key: model.Key{Table: model.Done, ID: j.Id, TaskID: c.TaskID()}, ModRevision: st.tasks[n].modRevision},
			{Key: model.ClaimKey(j.Id, c.TaskID(), copyIndex)},
		},
		Put: []model.Record{{Table: model.Claims, Value: c, Lease: w.Lease}},
	}
}
