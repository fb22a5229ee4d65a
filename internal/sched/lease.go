package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// LeaseOf returns the lease that a worker was given, or 0.
func (s *Scheduler) LeaseOf(id string) int64 {
	if w := s.workers[id]; w != nil {
		return w.Lease
	}
	return 0
}

// LeaseEnded is called when the leader has revoked a worker's lease. The store has then already deleted the
// worker's record and its claims, which were attached to the lease. What follows is:
//
//   - Each task that the worker had claimed is offered to other workers at once.
//   - The next batch stores each of those attempts as a failure of CLASS_WORKER_LOST. That does not count towards the
//     job's MaxAttempts, but a task that loses worker after worker is isolated, and then fails its job (isolate.go).
//   - A result that the worker reports late is ignored, since it has no claim.
//   - The tasks that it had finished stay done. Its map output is made again only when a reader fails to fetch it
//     (fetch_failure.go), since the worker may come back with the same shuffle directory.
//   - The worker is listed as dead, unless it had said that it was leaving (dead_workers.go).
//   - If the worker is alive, the reply to its present or next request says Expired. It then kills its attempts, and
//     joins under a new id (workerstate.State.leaseEnded).
func (s *Scheduler) LeaseEnded(id string, now int64) {
	w := s.workers[id]
	if w == nil || !w.isStored() {
		return
	}
	for _, j := range s.running {
		j.forgetWorker(w)
	}
	s.noteDeparture(w, now)
	var lost []*model.Outcome
	for _, c := range w.claims {
		problem := model.Problemf(model.Problem_CLASS_WORKER_LOST, "the worker %s stopped answering", w.Name)
		if c.Isolated {
			problem.Message += " while it ran only this task"
		}
		lost = append(lost, c.cutShort(problem, now))
	}
	for i, c := range slices.Clone(w.claims) {
		s.releaseClaim(c)
		s.queueReport(c, lost[i])
	}
	for _, j := range s.running {
		delete(j.unconfirmed, w)
		j.releaseRoomOn(w)
	}
	delete(s.prefetching, w)
	if dir := w.Location.GetShuffleDir(); s.byShuffleDir[dir] == w {
		delete(s.byShuffleDir, dir)
	}
	delete(s.workers, id)
	s.slots -= int(w.Slots)
	w.modRevision = 0
	w.hasUpdate = true
	w.moveTo(nil)
	s.wake(w)
}

// forgetWorker drops what the job knows of a worker whose lease has ended.
func (j *jobState) forgetWorker(w *worker) {
	// If another job's tasks kill workers, the map output that this job loses with them must not fail this job.
	ranOtherJob := slices.ContainsFunc(w.claims, func(c *claim) bool { return c.job != j })
	hasFiles := slices.ContainsFunc(j.stages, func(st *stage) bool { return st.filesIn[w.Location.GetShuffleDir()] > 0 })
	if ranOtherJob && hasFiles {
		j.diedInOtherJob[w.Id] = true
	}
	j.cancelDeletion(w.Id)
	delete(j.backoffs, w.Id)
	delete(j.slow, w.Id)
	delete(j.excluded, w.Id)
}
