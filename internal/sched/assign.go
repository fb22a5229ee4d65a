package sched

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An offer is a job's current stage, while a batch is being filled with claims of its tasks.
type offer struct {
	job   *jobState
	stage *stage
	// assigned counts the job's claims in the batch.
	assigned int
}

// compareOffers says whose turn it is: the highest priority, then the fewest claims, then the longest since the last.
func compareOffers(x, y *offer) int {
	return cmp.Or(
		cmp.Compare(y.job.priority(), x.job.priority()),
		cmp.Compare(x.job.active+x.assigned, y.job.active+y.assigned),
		cmp.Compare(x.job.turn, y.job.turn),
		cmp.Compare(x.job.startRevision, y.job.startRevision),
	)
}

// planClaims assigns tasks to the waiting workers, one each in turn. It reports whether the slots that are left may be
// used for backup attempts.
func (s *Scheduler) planClaims(b *batch) bool {
	offers, all := s.collectOffers(b)
	// The workers that declined have waited longest, so they come first.
	offers = s.offerToDeclined(b, offers)
	for s.idle.Len() > 0 && len(offers) > 0 && !b.full() {
		offers = s.offerTo(b, s.idle.Front().Value.(*worker), offers, true)
	}
	for _, o := range offers {
		s.recallFor(o, b.now)
	}
	s.recallAfterReuse(b.now)
	return all
}

// collectOffers returns the jobs that have tasks to claim. If a job may have more once this batch is stored, it leaves
// out those that must not take the slots meanwhile, and then all is false.
func (s *Scheduler) collectOffers(b *batch) (offers []*offer, all bool) {
	lowestServed := int32(math.MinInt32)
	for _, j := range s.running {
		st := j.currentStage()
		wantsSlots := s.wantsSlots(b, j, st)
		if wantsSlots {
			s.reviewRoom(j, st, b.now)
		} else {
			j.releaseRoom()
		}
		switch {
		case wantsSlots && b.jobs[j] != closedForBatch:
			st.offeredAt = cmp.Or(st.offeredAt, b.now)
			offers = append(offers, &offer{job: j, stage: st})
		case b.jobs[j] != noChanges && j.active == 0:
			// The job keeps the slot that it has just freed for its next stage, unless a higher priority wants it.
			lowestServed = max(lowestServed, j.priority()+1)
		case (b.jobs[j] == closedForBatch || slices.Contains(b.failed, j)) && j.priority() > s.lowestPriority():
			// A task is about to come back, and goes before those of a lower priority.
			lowestServed = max(lowestServed, j.priority())
		}
	}
	offers = slices.DeleteFunc(offers, func(o *offer) bool { return o.job.priority() < lowestServed })
	return offers, lowestServed == math.MinInt32
}

// wantsSlots reports whether the job may start a task of its current stage, which is nil if all are complete.
func (s *Scheduler) wantsSlots(b *batch, j *jobState, st *stage) bool {
	return st != nil && st.hasWork() && b.allowance(j, st) > 0 && !j.AwaitsUpload && !s.exceedsSpace(j)
}

// offerTo gives the worker at most one task, from the first job in turn that has one for it. It returns the offers that
// are left.
func (s *Scheduler) offerTo(b *batch, w *worker, offers []*offer, prefetch bool) []*offer {
	slices.SortStableFunc(offers, compareOffers)
	free, assigned := b.hasFreeSlot(w), false
	var setAside model.Amounts
	for _, o := range offers {
		switch {
		case !w.meets(o.stage):
		case !free && (!prefetch || !s.mayPrefetch(b, o, w, offers)):
		case b.hasRoom(w, o.stage, setAside):
			assigned = s.assign(b, o, w)
		case free && s.reserveRoom(b, o, w):
			setAside = setAside.Plus(o.stage.amounts)
		}
		if assigned {
			break
		}
	}
	offers = b.remaining(offers)
	switch {
	case assigned:
		w.moveTo(&s.idle)
	case !free || w.draining():
		w.moveTo(nil)
	case len(offers) > 0: // Otherwise it has declined nothing, and keeps its turn.
		s.declined.add(w)
	}
	return offers
}

// remaining drops the offers that can add no more claims to the batch.
func (b *batch) remaining(offers []*offer) []*offer {
	return slices.DeleteFunc(offers, func(o *offer) bool {
		return !o.stage.mayHaveWork() || b.jobs[o.job] == closedForBatch || b.allowance(o.job, o.stage) <= 0
	})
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
	case suspect != nil && b.active(w) == 0 && (!w.isClosedTo(j) || w.emptiedFor == j):
		j.releaseEmptied()
		return st.takeRequeued(b, func(t *task) bool { return t == suspect })
	case w.isClosedTo(j):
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

// hasTaskFor reports whether the stage has a task that is no suspect, and that the worker may be given.
func (s *Scheduler) hasTaskFor(j *jobState, st *stage, w *worker) bool {
	return st.next < st.Tasks || slices.ContainsFunc(st.requeued, func(n int32) bool {
		t := &st.tasks[n]
		return t.needsWorker() && !t.isSuspect() && !s.betterElsewhere(j, st, t, w)
	})
}

// betterElsewhere reports whether the task has failed on this worker, and another that meets its needs has yet to try.
func (s *Scheduler) betterElsewhere(j *jobState, st *stage, t *task, w *worker) bool {
	return t.history.failedOn(w.Id) &&
		s.anyWorker(j, st, func(other *worker) bool { return !t.history.failedOn(other.Id) && s.isEligible(other, j, st) })
}

// firstTurn puts a new or retried job behind those that wait with no slot, or else a stream of them would keep them waiting.
func (s *Scheduler) firstTurn() (turn int64) {
	for _, j := range s.running {
		if j.active == 0 {
			turn = max(turn, j.turn)
		}
	}
	return turn
}

// newClaim returns the change that claims task n for the worker. copyIndex is 0, or 1 for a backup attempt.
func (s *Scheduler) newClaim(b *batch, j *jobState, st *stage, n, copyIndex int32, w *worker) model.Change {
	b.assigned[w] = append(b.assigned[w], st)
	if j.isLimited() {
		b.started[j]++
	}
	j.releaseRoomOn(w)
	j.awaitsRoom.since = 0
	s.serial++
	j.turn = s.serial
	c := &model.Claim{
		Job: j.Id, Stage: st.index, Task: n, Copy: copyIndex, Attempt: model.AttemptName(s.fence, s.serial), Worker: w.Id,
		Revision: j.Revision, InputsVersion: j.inputsVersion(st), ClaimedAt: b.now, Isolated: st.tasks[n].isSuspect(),
		Check: j.checksFirst(st), WithFiles: st.Kind == model.Stage_KIND_COMMIT && j.withFiles(), Needs: st.amounts.Record(),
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
