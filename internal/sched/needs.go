package sched

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A worker meets a stage's needs if it offers their labels and amounts, and has room for a task if its other claims leave
// enough of those amounts. Both follow from stored records, so a new leader knows them.

// suits reports whether the worker is able to run the job at all, whatever its tasks need.
func (w *worker) suits(j *jobState) bool {
	return w.isStored() && !w.draining() && slices.Contains(w.Formats, j.Spec.Format) &&
		(j.Spec.Platform == "" || j.Spec.Platform == w.Platform) &&
		(j.Spec.Shuffle != model.Shuffle_SHUFFLE_WORKERS || w.Location != nil)
}

func (w *worker) meets(st *stage) bool { return st.needs == nil || st.needs.Fits(w.Offers) }

// canRun reports whether the worker may be given tasks of the job's stage: now, after a back-off, or once it has room.
func (w *worker) canRun(j *jobState, st *stage) bool { return w.meets(st) && w.suits(j) }

// room is what the worker's stored claims leave of its offers.
func (w *worker) room() model.Amounts { return w.Offers.Amounts().Minus(w.used) }

// room is what is left after the worker's claims in the batch too.
func (b *batch) room(w *worker) model.Amounts {
	room := w.room()
	for _, st := range b.assigned[w] {
		room = room.Minus(st.amounts)
	}
	return room
}

// hasRoom reports whether one of the stage's tasks fits on the worker, beside the amounts that are set aside for others.
func (b *batch) hasRoom(w *worker, st *stage, setAside model.Amounts) bool {
	return st.amounts.IsZero() || st.amounts.FitsIn(b.room(w).Minus(setAside))
}

// anyWorker reports whether a worker that can run the stage passes the test.
func (s *Scheduler) anyWorker(j *jobState, st *stage, test func(*worker) bool) bool {
	for _, w := range s.workers {
		if w.canRun(j, st) && test(w) {
			return true
		}
	}
	return false
}

// recountEvery is how long a count of the workers that meet a stage's needs is used.
const recountEvery = time.Second

// countMeeting counts the workers that meet the stage's needs. The count may be a little old.
func (s *Scheduler) countMeeting(st *stage, now int64) int {
	if st.needs == nil {
		return len(s.workers)
	}
	if now-st.countedAt >= int64(recountEvery) {
		st.meeting, st.countedAt = 0, now
		for _, w := range s.workers {
			if w.meets(st) {
				st.meeting++
			}
		}
	}
	return st.meeting
}
