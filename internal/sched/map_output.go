package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// AddressOf returns the address of the worker that serves a shuffle directory, or "" if none with a lease does.
func (s *Scheduler) AddressOf(shuffleDir string) string {
	return s.currentLocation(&model.Location{ShuffleDir: shuffleDir}).Address
}

// currentLocation follows a shuffle directory whose worker has come back at another address.
func (s *Scheduler) currentLocation(stored *model.Location) *model.Location {
	if w := s.byShuffleDir[stored.GetShuffleDir()]; w != nil {
		return w.Location
	}
	return stored
}

// needsFilesIn reports whether a task that is not done reads a file in the shuffle directory.
func (j *jobState) needsFilesIn(shuffleDir string) bool {
	return !j.Sealed && slices.ContainsFunc(j.stages, func(reader *stage) bool {
		return reader.winners-reader.lost < reader.Tasks &&
			slices.ContainsFunc(reader.Reads, func(read int32) bool { return j.stages[read].filesIn[shuffleDir] > 0 })
	})
}

// losers returns the finished attempts that left a file on the worker, and that have not won and never will.
func (s *Scheduler) losers(w *worker) (claims []*model.Claim) {
	for _, o := range w.request.Finished {
		c := o.Claim
		j := s.jobs[c.GetJob()]
		if o.Location == nil || !j.isRunning() || !j.Spec.Has(c.TaskID()) {
			continue
		}
		_, claimed := w.findClaim(c.Attempt)
		won := j.task(c.TaskID()).winner.Attempt() == c.Attempt
		if !claimed && !won {
			claims = append(claims, c)
		}
	}
	return claims
}
