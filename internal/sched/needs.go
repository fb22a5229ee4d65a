package sched

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A worker meets a stage's needs if it offers their labels and amounts, and has room for a task if its other claims leave
// enough of those amounts. Both follow from stored records, so a new leader knows them.

// amounts is model.Resources without labels, as a value, so that counting allocates nothing.
type amounts struct{ memory, cores, gpus int64 }

func amountsOf(r *model.Resources) amounts {
	return amounts{r.GetMemory(), int64(r.GetCores()), int64(r.GetGpus())}
}

func (a amounts) isZero() bool { return a == amounts{} }

func (a amounts) plus(b amounts) amounts {
	return amounts{a.memory + b.memory, a.cores + b.cores, a.gpus + b.gpus}
}

func (a amounts) minus(b amounts) amounts {
	return amounts{a.memory - b.memory, a.cores - b.cores, a.gpus - b.gpus}
}

// beyond returns the part of a that does not fit in room. An amount that a does not use fits even if room is overdrawn.
func (a amounts) beyond(room amounts) amounts {
	excess := func(need, free int64) int64 { return max(need-max(free, 0), 0) }
	return amounts{excess(a.memory, room.memory), excess(a.cores, room.cores), excess(a.gpus, room.gpus)}
}

func (a amounts) fitsIn(room amounts) bool { return a.beyond(room).isZero() }

// record returns the amounts as a claim stores them.
func (a amounts) record() *model.Resources {
	if a.isZero() {
		return nil
	}
	return &model.Resources{Memory: a.memory, Cores: int32(a.cores), Gpus: int32(a.gpus)}
}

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
func (w *worker) room() amounts { return amountsOf(w.Offers).minus(w.used) }

// room is what is left after the worker's claims in the batch too.
func (b *batch) room(w *worker) amounts {
	room := w.room()
	for _, st := range b.assigned[w] {
		room = room.minus(st.amounts)
	}
	return room
}

// hasRoom reports whether one of the stage's tasks fits on the worker, beside the amounts that are set aside for others.
func (b *batch) hasRoom(w *worker, st *stage, setAside amounts) bool {
	return st.amounts.isZero() || st.amounts.fitsIn(b.room(w).minus(setAside))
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
