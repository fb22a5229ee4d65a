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
			b.addAlone(j, j.migrate())
		}
	}
}

func (s *Scheduler) anyWorkerKnows(format int32) bool {
	for _, w := range s.workers {
		if w.stored != 0 && slices.Contains(w.Formats, format) {
			return true
		}
	}
	return false
}

// migrate starts the job's tasks again, since the files of two formats do not fit together. A sealed job keeps them:
// all that is left for it to do is to publish parts, and those are of one format.
func (j *job) migrate() model.Change {
	change := model.Change{Verb: "migrate"}
	record := j.revise(&change)
	record.Spec = j.Spec.Migrated()
	record.Revision++
	if j.Sealed {
		return change
	}
	record.MixedStages = nil
	change.Clear = append(change.Clear, j.span(model.Done, 0, len(j.stages)))
	for _, st := range j.stages {
		record.DeletedAttempts[st.index] += int64(st.winners)
		record.Migrated = record.Migrated || st.winners > 0
	}
	return change
}

// forgetSetbacks follows a migration, since failures count within one revision.
func (j *job) forgetSetbacks() {
	for _, st := range j.stages {
		for i := range st.tasks {
			st.tasks[i].setbacks = nil
		}
	}
}
