package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// When a worker dies, any of its tasks may be the cause, or none. A task that has been lost with several workers is a
// suspect: it runs alone on its worker, and only what happens then counts against it. The counts come from the stored
// failures, so a new leader goes on with them.
const (
	// sharedDeaths make a task a suspect.
	sharedDeaths = 3
	// loneDeaths more fail its job.
	loneDeaths = 5
	// reserveEvery is how long a suspect waits for its reserved workers before one more is reserved.
	reserveEvery = time.Minute
)

// deaths counts attempts that were lost with their workers, and those of them that ran alone.
type deaths struct{ all, alone int32 }

// countDeaths splits the task's lost attempts at its winner, which shows that the task did not cause the earlier ones.
func (t *task) countDeaths() (before, since deaths) {
	if t.setbacks == nil {
		return before, since
	}
	for _, c := range t.setbacks.died {
		count := &since
		if model.CompareAttempts(c.Attempt, t.winner.GetClaim().GetAttempt()) < 0 {
			count = &before
		}
		count.add(c)
	}
	return before, since
}

func (d *deaths) add(c *model.Claim) {
	d.all++
	if c.Isolated {
		d.alone++
	}
}

func (t *task) deaths() deaths {
	_, since := t.countDeaths()
	return since
}

func (t *task) suspect() bool { return t.deaths().all >= sharedDeaths }

// mayBackUp reports whether two attempts could both die before the task has to run alone.
func (t *task) mayBackUp() bool { return t.deaths().all+2 <= sharedDeaths }

// fatalDeaths returns how many workers the claim's task has lost, this one included, if that fails the job. Otherwise it
// returns 0.
func (j *job) fatalDeaths(c *claim) int32 {
	count := j.task(c.TaskID()).deaths()
	count.add(c.Claim)
	if !c.Isolated || count.alone < loneDeaths || count.alone < loneDeaths+2*j.mostDeathsSurvived() {
		return 0
	}
	return count.all
}

// mostDeathsSurvived is the most workers that one of the job's tasks lost while alone, and then succeeded. It is above 0
// only where workers die often for other reasons, and there some task of a large job would reach any fixed limit by chance.
func (j *job) mostDeathsSurvived() (most int32) {
	for _, st := range j.stages {
		for i := range st.tasks {
			before, _ := st.tasks[i].countDeaths()
			most = max(most, before.alone)
		}
	}
	return most
}

// nextSuspect returns the pending suspect that has lost the most workers, among those that pass the filter. So a job
// with many such tasks fails after the deaths of one, not of all.
func (st *stage) nextSuspect(filter func(*task) bool) (next *task) {
	st.suspects = slices.DeleteFunc(st.suspects, func(t *task) bool { return !t.suspect() })
	for _, t := range st.suspects {
		if t.pending() && filter(t) && (next == nil || t.deaths().all > next.deaths().all) {
			next = t
		}
	}
	return next
}

// waitingSuspect returns the suspect that the job would run next, if there is one.
func (j *job) waitingSuspect() *task {
	st := j.open()
	if st == nil {
		return nil
	}
	return st.nextSuspect(func(*task) bool { return true })
}

// reserveWorkers stops giving tasks to a worker while a suspect waits, since on a busy cluster none would ever be empty.
// That worker's tasks may be long, so more are reserved as time passes, up to half of all. Reservations are not stored.
func (s *Scheduler) reserveWorkers(j *job, now int64) {
	t := j.waitingSuspect()
	if t == nil || s.outgrown(j) {
		j.releaseWorkers()
		return
	}
	st := j.open()
	usable := func(w *worker) bool {
		return s.suits(w, j, st) && !j.rests[w.Id].unfitAt(now) && !s.betterElsewhere(j, st, t, w)
	}
	for w := range j.reserved {
		if !usable(w) {
			w.reserved = false
			delete(j.reserved, w)
		}
	}
	j.reservedAt = cmp.Or(j.reservedAt, now)
	wanted := min(1+int((now-j.reservedAt)/int64(reserveEvery)), max(len(s.workers)/2, 1))
	if len(j.reserved) >= wanted {
		return
	}
	// A worker that is empty, or runs a suspect, is left to whichever job's turn it is. Otherwise a job with many
	// suspects would keep it from all others.
	var best *worker
	for _, w := range s.workers {
		better := best == nil || cmp.Or(cmp.Compare(w.load, best.load), cmp.Compare(w.Id, best.Id)) < 0
		if better && w.load > 0 && w.alone == 0 && !w.reserved && usable(w) {
			best = w
		}
	}
	if best != nil {
		best.reserved, j.reserved[best] = true, true
	}
}

func (j *job) releaseWorkers() {
	for w := range j.reserved {
		w.reserved = false
	}
	clear(j.reserved)
	j.reservedAt = 0
}

// excuseFiles notes that a worker has died which holds files of this job, and was running another. If that other job
// kills workers, losing those files must not fail this one.
func (j *job) excuseFiles(w *worker) {
	ranOther := slices.ContainsFunc(w.claims, func(c *claim) bool { return c.job != j })
	holdsFiles := slices.ContainsFunc(j.stages, func(st *stage) bool { return st.held[w.Location.GetShuffleDir()] > 0 })
	if ranOther && holdsFiles {
		j.excused[w.Id] = true
	}
}
