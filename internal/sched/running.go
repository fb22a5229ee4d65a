package sched

import "github.com/sheaf-mr/sheaf/internal/model"

// Running returns a job's attempts that are in workers' slots. A worker starts its oldest claims first.
func (s *Scheduler) Running(id string) (all []*model.Running) {
	for _, w := range s.workers {
		free := w.Slots
		for _, c := range w.claims {
			if c.report != nil {
				continue
			}
			free--
			if free >= 0 && c.Job == id {
				all = append(all, &model.Running{Claim: c.Claim, WorkerName: w.Name, Progress: c.progress})
			}
		}
	}
	return all
}
