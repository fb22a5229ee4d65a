package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// preemptAfter is how long a job with no slot waits for one to fall free.
	preemptAfter = 5 * time.Second
	// maxPreemptAge is the age from which an attempt is never preempted, since too much work would be lost.
	maxPreemptAge = 5 * time.Minute
)

// preemptForStarvedJobs frees a slot, and room for one task, for each job that has had no slot for too long.
func (s *Scheduler) preemptForStarvedJobs(b *batch) {
	for _, j := range s.running {
		if j.active > 0 {
			continue
		}
		j.starvedSince = cmp.Or(j.starvedSince, b.now)
		if b.now-j.starvedSince < int64(preemptAfter) {
			continue
		}
		j.starvedSince = b.now
		victims := s.attemptsToPreempt(b, j)
		for _, c := range victims {
			s.report(c, c.cutShort(model.Problemf(model.Problem_CLASS_ABANDONED, "its slot went to job %s", j.Id), b.now))
		}
		if len(victims) > 1 { // They may be stored in several batches, and small tasks must not take their places.
			j.reserveRoomOn(victims[0].worker)
		}
	}
}

// attemptsToPreempt returns the fewest attempts on one worker whose end would let the starved job run there, or none.
func (s *Scheduler) attemptsToPreempt(b *batch, starved *jobState) (best []*claim) {
	st := starved.currentStage()
	if !s.wantsSlots(b, starved, st) {
		return nil
	}
	for _, w := range s.workers {
		settled := w.awaitsReply && w.active == len(w.claims) && w.active <= int(w.Slots)
		if !settled || !w.canRun(starved, st) {
			continue
		}
		victims, room := victimsOn(w, starved, st, b.now)
		if len(victims) == 0 || best != nil && cmp.Or(cmp.Compare(len(victims), len(best)), compareVictims(victims[0], best[0])) > 0 {
			continue
		}
		goesFirst := func(j *jobState) bool { return j.priority() > starved.priority() && s.wouldUse(b, j, w, room) }
		if s.wouldUse(b, starved, w, room) && !slices.ContainsFunc(s.running, goesFirst) {
			best = victims
		}
	}
	return best
}

// compareVictims puts the lowest priority first, and then the youngest.
func compareVictims(a, b *claim) int {
	return cmp.Or(cmp.Compare(a.job.priority(), b.job.priority()), model.CompareAttempts(b.Attempt, a.Attempt))
}

// victimsOn picks attempts until the worker has a free slot and room for one of the stage's tasks, or none is left that
// may go. It also returns the room that the worker would have then.
func victimsOn(w *worker, starved *jobState, st *stage, now int64) (victims []*claim, room model.Amounts) {
	room = w.room()
	for _, c := range slices.SortedFunc(slices.Values(w.claims), compareVictims) {
		lacking := st.amounts.Beyond(room)
		after := room.Plus(c.Needs.Amounts())
		freesSlot := lacking.IsZero() && w.active-len(victims) == int(w.Slots)
		if (freesSlot || st.amounts.Beyond(after) != lacking) && mayPreempt(c, starved, victims, now) {
			victims, room = append(victims, c), after
		}
	}
	return victims, room
}

// mayPreempt reports whether the attempt may go too, after the other victims.
func mayPreempt(c *claim, starved *jobState, victims []*claim, now int64) bool {
	j := c.job
	// A job that allows no backup attempts may have side effects, which only a fault may repeat.
	if !j.Spec.Policy.GetBackups() || now-c.ClaimedAt >= int64(maxPreemptAge) || j.priority() > starved.priority() {
		return false
	}
	left := j.active
	for _, victim := range victims {
		if victim.job == j {
			left--
		}
	}
	return left > 1 || j.priority() < starved.priority() // A job gives up its last slot only to a higher priority.
}

// wouldUse reports whether the job has a task for a free slot of the worker, with so much room.
func (s *Scheduler) wouldUse(b *batch, j *jobState, w *worker, room model.Amounts) bool {
	st := j.currentStage()
	return s.wantsSlots(b, j, st) && st.amounts.FitsIn(room) && !w.isClosedTo(j) && s.isReliable(w, j, st) && s.hasTaskFor(j, st, w)
}
