package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// planMigrations moves each running job of an older format to the present one, once only newer workers are left.
// While a worker of its own version remains, the job may yet finish there and repeat nothing.
func (s *Scheduler) planMigrations(b *batch) {
	for _, j := range s.running {
		if j.Spec.Format < model.SpecFormat && !b.full() && s.anyWorkerKnows(model.SpecFormat) && !s.anyWorkerKnows(j.Spec.Format) {
			b.addJobChange(j, j.migrate())
		}
	}
}

func (s *Scheduler) anyWorkerKnows(format int32) bool {
	for _, w := range s.workers {
		if w.isStored() && slices.Contains(w.Formats, format) {
			return true
		}
	}
	return false
}

// migrate starts the job's tasks again, since the files of two formats do not fit together. A sealed job keeps them:
// all that is left for it to do is to publish its parts, and the older format made every one of them.
func (j *jobState) migrate() model.Change {
	change := model.Change{Verb: "migrate"}
	record := j.editRecord(&change)
	record.Spec = j.Spec.Migrated()
	record.Revision++
	if j.Sealed {
		return change
	}
	record.MixedStages = nil
	record.Migrated = record.Migrated || j.winners() > 0
	j.dropWinners(&change, record, 0, len(j.stages))
	return change
}
