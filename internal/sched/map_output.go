package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxCutOff fails a job soon if its workers cannot reach each other, however many there are to try.
const maxCutOff = 6

// AddressOf returns where a holder of shuffle files listens, or "" if it has no lease.
func (s *Scheduler) AddressOf(holder string) string {
	return s.current(&model.Location{ShuffleDir: holder}).Address
}

// current follows a holder that has come back at another address.
func (s *Scheduler) current(at *model.Location) *model.Location {
	if w := s.holders[at.GetShuffleDir()]; w != nil {
		return w.Location
	}
	return at
}

// needs reports whether a task that is not done reads a file of this holder's.
func (j *job) needs(holder string) bool {
	return !j.Sealed && slices.ContainsFunc(j.stages, func(reader *stage) bool {
		return reader.winners-reader.lost < reader.Tasks &&
			slices.ContainsFunc(reader.Reads, func(read int32) bool { return j.stages[read].held[holder] > 0 })
	})
}

// losers returns the attempts that the worker reports with a file of its own, and that have neither a claim nor a win.
func (s *Scheduler) losers(w *worker) (claims []*model.Claim) {
	for _, o := range w.request.Finished {
		c := o.Claim
		j := s.jobs[c.GetJob()]
		if o.Location == nil || !j.isRunning() || !j.Spec.Has(c.TaskID()) {
			continue
		}
		if _, claimed := w.find(c.Attempt); !claimed && j.task(c.TaskID()).winner.GetClaim().GetAttempt() != c.Attempt {
			claims = append(claims, c)
		}
	}
	return claims
}

// barHolders judges a report that some live workers cannot be reached, which may be the fault of either end. If it is
// believed, their files are lost and they make no more, so each costs the job its files once. A worker is believed only
// once, and most workers are never barred. Like a rest, a bar is not stored.
func (s *Scheduler) barHolders(c *claim) (believed bool) {
	j := c.job
	accused := map[string]bool{}
	for _, t := range j.sources(c) {
		if w := s.holders[t.winner.Location.GetShuffleDir()]; w != nil && !j.barred[w.Id] {
			accused[w.Id] = true
		}
	}
	if len(accused) > 0 && (j.accusers[c.Worker] || 2*(len(j.barred)+len(accused)) > len(s.workers)) {
		return false
	}
	for id := range accused {
		j.barred[id], j.accusers[c.Worker] = true, true
	}
	return true
}

// suits reports whether the worker may be given tasks of the stage. A bar gives way when no other worker is left.
func (s *Scheduler) suits(w *worker, j *job, st *stage) bool {
	if !j.barred[w.Id] || !j.Spec.OnWorkers(st.Stage) {
		return w.canRun(j)
	}
	for _, other := range s.workers {
		if other.canRun(j) && !j.barred[other.Id] && !j.rests[other.Id].hopeless() {
			return false
		}
	}
	return w.canRun(j)
}
