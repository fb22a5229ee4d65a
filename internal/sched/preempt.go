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

// preemptForStarvedJobs frees one slot for each job that has had none for too long.
func (s *Scheduler) preemptForStarvedJobs(now int64) {
	for _, j := range s.running {
		if j.active > 0 {
			continue
		}
		j.starvedSince = cmp.Or(j.starvedSince, now)
		if now-j.starvedSince < int64(preemptAfter) {
			continue
		}
		j.starvedSince = now
		if c := s.attemptToPreempt(j, now); c != nil {
			s.report(c, &model.Outcome{Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "its slot went to job %s", j.Id)})
		}
	}
}

// attemptToPreempt returns the youngest attempt whose slot the starved job could use, or nil. No job gives up its last.
func (s *Scheduler) attemptToPreempt(starved *jobState, now int64) (youngest *claim) {
	for _, j := range s.running {
		// A job that allows no backup attempts may have side effects, which only a fault may repeat.
		if j.active <= 1 || !j.Spec.Policy.GetBackups() {
			continue
		}
		for _, st := range j.stages {
			for e := st.claims.Front(); e != nil; e = e.Next() {
				c := e.Value.(*claim)
				freesSlot := c.report == nil && c.worker.awaitsReply && c.worker.active == int(c.worker.Slots)
				if !freesSlot || now-c.ClaimedAt >= int64(maxPreemptAge) {
					continue
				}
				younger := youngest == nil || model.CompareAttempts(c.Attempt, youngest.Attempt) > 0
				if younger && s.wouldUse(starved, c.worker) {
					youngest = c
				}
			}
		}
	}
	return youngest
}

// wouldUse reports whether the job has a task for a free slot of the worker.
func (s *Scheduler) wouldUse(j *jobState, w *worker) bool {
	st := j.currentStage()
	if st == nil || w.reserved || j.AwaitsUpload || s.exceedsSpace(j) || !s.isReliable(w, j, st) {
		return false
	}
	return st.next < st.Tasks || slices.ContainsFunc(st.requeued, func(n int32) bool {
		t := &st.tasks[n]
		return t.needsWorker() && !t.isSuspect() && !s.betterElsewhere(j, st, t, w)
	})
}
