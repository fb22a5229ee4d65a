package sched

import (
	"cmp"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// When a worker dies, any of its tasks may be the cause, or none. A task that has been lost with several workers is a
// suspect: it runs isolated, alone on its worker, and only what happens then counts against it. The counts come from the
// stored failures, so a new leader goes on with them. A job runs one suspect at a time, so that one with many tasks that
// kill workers fails after the further deaths of one, and not of all.
const (
	// deathsToIsolate is how many workers a task loses before it is a suspect.
	deathsToIsolate = 3
	// isolatedDeathsToFail is how many more it loses before its job fails.
	isolatedDeathsToFail = 5
)

// deaths counts attempts that were lost with their workers, and those of them that ran isolated.
type deaths struct{ all, isolated int32 }

// countDeaths splits the task's lost attempts at its winner, which shows that the task did not cause the earlier ones.
func (t *task) countDeaths() (before, since deaths) {
	if t.history == nil {
		return before, since
	}
	for _, c := range t.history.deaths {
		count := &since
		if model.CompareAttempts(c.Attempt, t.winner.Attempt()) < 0 {
			count = &before
		}
		count.add(c)
	}
	return before, since
}

func (d *deaths) add(c *model.Claim) {
	d.all++
	if c.Isolated {
		d.isolated++
	}
}

func (t *task) deaths() deaths {
	_, since := t.countDeaths()
	return since
}

func (t *task) isSuspect() bool { return t.deaths().all >= deathsToIsolate }

// mayBackUp reports whether the task can lose two more workers, one with each attempt, before it must run isolated.
func (t *task) mayBackUp() bool { return t.deaths().all+2 <= deathsToIsolate }

// fatalDeaths returns how many workers the claim's task has lost, this one included, if that fails the job. Otherwise it
// returns 0.
func (j *jobState) fatalDeaths(c *claim) int32 {
	count := c.task().deaths()
	count.add(c.Claim)
	// The fixed limit is tested first, since mostDeathsSurvived visits every task.
	if !c.Isolated || count.isolated < isolatedDeathsToFail || count.isolated < isolatedDeathsToFail+2*j.mostDeathsSurvived() {
		return 0
	}
	return count.all
}

// mostDeathsSurvived is the most workers that one of the job's tasks lost while isolated, and then succeeded. It is above 0
// only where workers die often for other reasons, and there some task of a large job would reach any fixed limit by chance.
func (j *jobState) mostDeathsSurvived() (most int32) {
	for _, st := range j.stages {
		for i := range st.tasks {
			before, _ := st.tasks[i].countDeaths()
			most = max(most, before.isolated)
		}
	}
	return most
}

// nextSuspect returns the waiting suspect that has lost the most workers, among those that pass the filter.
func (st *stage) nextSuspect(filter func(*task) bool) (next *task) {
	st.suspects = slices.DeleteFunc(st.suspects, func(t *task) bool { return !t.isSuspect() })
	for _, t := range st.suspects {
		if t.needsWorker() && filter(t) && (next == nil || t.deaths().all > next.deaths().all) {
			next = t
		}
	}
	return next
}

// reserveForSuspect stops giving tasks to a worker while a suspect waits, since on a busy cluster none would ever be empty.
func (s *Scheduler) reserveForSuspect(b *batch, j *jobState) {
	st := j.currentStage()
	var t *task
	if st != nil {
		t = st.nextSuspect(func(*task) bool { return true })
	}
	if t == nil || j.isolated > 0 || !s.wantsSlots(b, j, st) {
		j.releaseEmptied()
		return
	}
	usable := func(w *worker) bool {
		return s.isEligible(w, j, st) && !j.backoffs[w.Id].blocksRetries(b.now) && !s.betterElsewhere(j, st, t, w)
	}
	for w := range j.awaitsEmpty.workers {
		if !usable(w) {
			w.stopEmptying()
		}
	}
	if !s.mayGrow(&j.awaitsEmpty, st, 1, b.now) {
		return
	}
	// A worker that is empty, or runs a suspect, is left to whichever job's turn it is. Otherwise a job with many
	// suspects would keep it from all others.
	var best *worker
	for _, w := range s.workers {
		lessBusy := best == nil || cmp.Or(cmp.Compare(w.active, best.active), cmp.Compare(w.Id, best.Id)) < 0
		if lessBusy && w.active > 0 && w.isolated == 0 && !w.isClosedTo(j) && usable(w) {
			best = w
		}
	}
	if best != nil {
		best.stopEmptying()
		best.emptiedFor = j
		j.awaitsEmpty.workers[best] = true
	}
}

// isClosedTo reports whether the worker is being emptied for a suspect, which only a job of a higher priority may ignore.
func (w *worker) isClosedTo(j *jobState) bool {
	return w.emptiedFor != nil && w.emptiedFor.priority() >= j.priority()
}

func (w *worker) stopEmptying() {
	if w.emptiedFor != nil {
		delete(w.emptiedFor.awaitsEmpty.workers, w)
		w.emptiedFor = nil
	}
}

func (j *jobState) releaseEmptied() {
	for w := range j.awaitsEmpty.workers {
		w.stopEmptying()
	}
	j.awaitsEmpty.since = 0
}
