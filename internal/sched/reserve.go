package sched

import (
	"cmp"
	"time"
)

// Some tasks need more than one free slot gives: a suspect needs an empty worker (isolate.go), and a large task more
// room than a small one leaves behind. On a busy cluster either would wait for ever, so its job reserves workers. Their
// tasks may be long, so it reserves more as time passes, up to half of those that meet its needs. Nothing of this is stored.

// reserveEvery is how long a task waits for its reserved workers before one more is reserved.
const reserveEvery = time.Minute

// A reservation is the workers that a job has reserved, for a task that has waited since a time.
type reservation struct {
	workers map[*worker]bool
	since   int64
}

// mayGrow reports whether the reservation may take another worker. At first it may have atOnce of them.
func (s *Scheduler) mayGrow(r *reservation, st *stage, atOnce int, now int64) bool {
	r.since = cmp.Or(r.since, now)
	wanted := atOnce + int((now-r.since)/int64(reserveEvery))
	return len(r.workers) < min(wanted, max(s.countMeeting(st, now)/2, 1))
}

// reserveRoom is called when it is the offer's turn for a worker's free slot, and its task lacks room there. It reports
// whether the worker is reserved for it. If so, jobs whose turn comes later get only what the task will not need.
func (s *Scheduler) reserveRoom(b *batch, o *offer, w *worker) bool {
	j, st := o.job, o.stage
	if j.awaitsRoom.workers[w] {
		return true
	}
	// A job that could use many workers doubles its number of them with each round of tasks.
	atOnce := max(min(1+j.active, st.unclaimed()-o.assigned, b.allowance(j, st)), 1)
	if b.isFilledBy(st, w) || !s.mayGrow(&j.awaitsRoom, st, atOnce, b.now) || !s.wouldTake(j, st, w, b.now) {
		return false
	}
	j.reserveRoomOn(w)
	return true
}

// isFilledBy reports whether the stage's own attempts leave no room for another. Emptying the worker would then gain
// nothing, and what they leave is free for smaller tasks.
func (b *batch) isFilledBy(st *stage, w *worker) bool {
	room := w.Offers.Amounts()
	for _, c := range w.claims {
		if !c.ended && c.job.stages[c.Stage] == st {
			room = room.Minus(st.amounts)
		}
	}
	for _, assigned := range b.assigned[w] {
		if assigned == st {
			room = room.Minus(st.amounts)
		}
	}
	return !st.amounts.FitsIn(room)
}

// wouldTake reports whether the job would give the worker a task that is no suspect, if that had room.
func (s *Scheduler) wouldTake(j *jobState, st *stage, w *worker, now int64) bool {
	return s.isEligible(w, j, st) && !j.backoffs[w.Id].inForce(now) && s.hasTaskFor(j, st, w)
}

// reviewRoom gives up the workers that the job can no longer use, so that it may reserve others.
func (s *Scheduler) reviewRoom(j *jobState, st *stage, now int64) {
	if len(j.awaitsRoom.workers) == 0 || now-j.reviewedAt < int64(scanEvery) {
		return
	}
	j.reviewedAt = now
	for w := range j.awaitsRoom.workers {
		if !s.wouldTake(j, st, w, now) {
			j.releaseRoomOn(w)
		}
	}
}

func (j *jobState) reserveRoomOn(w *worker) {
	if !j.awaitsRoom.workers[w] {
		j.awaitsRoom.workers[w] = true
		w.awaitedBy++
	}
}

func (j *jobState) releaseRoomOn(w *worker) {
	if j.awaitsRoom.workers[w] {
		delete(j.awaitsRoom.workers, w)
		w.awaitedBy--
	}
}

func (j *jobState) releaseRoom() {
	for w := range j.awaitsRoom.workers {
		j.releaseRoomOn(w)
	}
	j.awaitsRoom.since = 0
}
