package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// LeaseEndedWithCoordinator is LeaseEnded for a worker that went when its coordinator's process did. On one machine, a
// task may have killed both. In an allocation that is the batch system's doing, and counts against no task.
func (s *Scheduler) LeaseEndedWithCoordinator(id string) {
	var excused []*claim
	if w := s.workers[id]; w != nil && w.InAllocation {
		excused = slices.Clone(w.claims)
	}
	s.LeaseEnded(id, unknownTime)
	for _, c := range excused {
		if c.report.GetProblem().GetClass() == model.Problem_CLASS_WORKER_LOST {
			c.report.Problem.Message = "the allocation ended"
			c.report.LossNotCounted = true
		}
	}
}
