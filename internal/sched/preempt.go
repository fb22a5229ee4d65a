package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// patience is how long a job with no slot waits for one to fall free.
	patience = 5 * time.Second
	// dearAttempt is the age from which an attempt is worth more than another job's quick start.
	dearAttempt = 5 * time.Minute
)

// makeRoom frees one slot for each job that has had none for too long.
func (s *Scheduler) makeRoom(now int64) {
	for _, j := range s.running {
		if j.load > 0 {
			continue
		}
		j.starvedSince = cmp.Or(j.starvedSince, now)
		if now-j.starvedSince < int64(patience) {
			continue
		}
		j.starvedSince = now
		if c := s.cheapestSlot(j, now); c != nil {
			s.report(c, &model.Outcome{Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "its slot went to job %s", j.Id)})
		}
	}
}

// cheapestSlot returns the youngest attempt whose slot the starved job could use. No job gives up its last.
func (s *Scheduler) cheapestSlot(starved *job, now int64) (youngest *claim) {
	for _, j := range s.running {
		if !j.Spec.Policy.GetBackups() {
			continue // Its tasks may have side effects, which only a fault may repeat.
		}
		for _, st := range j.stages {
			for e := st.claims.Front(); e != nil && j.load > 1; e = e.Next() {
				c := e.Value.(*claim)
				w := c.worker
				if w.asking && w.load == int(w.Slots) && c.report == nil && now-c.ClaimedAt < int64(dearAttempt) &&
					(youngest == nil || model.CompareAttempts(c.Attempt, youngest.Attempt) > 0) && s.wouldUse(starved, w) {
					youngest = c
				}
			}
		}
	}
	return youngest
}

// wouldUse reports whether the job has a task for a free slot of the worker.
func (s *Scheduler) wouldUse(j *job, w *worker) bool {
	st := j.open()
	if st == nil || w.reserved || s.outgrown(j) || !s.trusts(w, j, st) {
		return false
	}
	return st.next < st.Tasks || slices.ContainsFunc(st.again, func(n int32) bool {
		t := &st.tasks[n]
		return t.pending() && !t.suspect() && !s.betterElsewhere(j, st, t, w)
	})
}
