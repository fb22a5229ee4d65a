package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// While tasks are short, a worker holds enough further claims to keep its slots busy while it gathers reports, and for
// their round trip to the store.
const (
	shortTask   = 50 * time.Millisecond
	roundTrip   = 40 * time.Millisecond
	maxPrefetch = 64
)

// An offer is a job's open stage, while a batch is filled.
type offer struct {
	job   *job
	stage *stage
	// given counts the job's claims in the batch.
	given int
}

// planClaims deals tasks to the waiting workers, one each in turn, and always from the job that holds the fewest. Jobs
// that hold as many take turns. It reports whether the slots that are left may be used otherwise.
func (s *Scheduler) planClaims(b *batch) bool {
	var offers []*offer
	for _, j := range s.running {
		alone, changing := b.jobs[j]
		if st := j.open(); st != nil && st.mayHavePending() && !alone && !s.outgrown(j) {
			st.offeredAt = cmp.Or(st.offeredAt, b.now)
			offers = append(offers, &offer{job: j, stage: st})
		} else if changing && j.load == 0 {
			// Once this batch is stored, the job will want the slot that it has just freed.
			return false
		}
	}
	due := slices.DeleteFunc(slices.Clone(offers), func(o *offer) bool { return b.now-o.stage.passedAt < int64(scanEvery) })
	for n := s.passed.Len(); n > 0 && len(due) > 0 && !b.full(); n-- {
		due = s.deal(b, s.passed.Front().Value.(*worker), due, false)
	}
	if b.full() {
		return true
	}
	for _, o := range due {
		o.stage.passedAt = b.now
	}
	for offers = b.stillOpen(offers); s.idle.Len() > 0 && len(offers) > 0 && !b.full(); {
		offers = s.deal(b, s.idle.Front().Value.(*worker), offers, len(offers) == 1)
	}
	return true
}

// deal gives the worker at most one task, and returns the offers that are left.
func (s *Scheduler) deal(b *batch, w *worker, offers []*offer, prefetch bool) []*offer {
	slices.SortStableFunc(offers, func(a, b *offer) int {
		return cmp.Or(a.job.load+a.given-b.job.load-b.given, cmp.Compare(a.job.served, b.job.served))
	})
	took := slices.ContainsFunc(offers, func(o *offer) bool {
		return (b.hasRoom(w) || prefetch && s.mayPrefetch(b, o, w)) && s.give(b, o, w)
	})
	offers = b.stillOpen(offers)
	switch {
	case took:
		w.waitIn(&s.idle)
	case !b.hasRoom(w) || w.draining():
		w.waitIn(nil)
	case len(offers) > 0: // Otherwise it has passed nothing over, and keeps its turn.
		w.waitIn(&s.passed)
	}
	return offers
}

func (b *batch) stillOpen(offers []*offer) []*offer {
	return slices.DeleteFunc(offers, func(o *offer) bool { return !o.stage.mayHavePending() || b.jobs[o.job] })
}

// load counts the worker's claims, with those in the batch.
func (b *batch) load(w *worker) int { return w.load + len(b.given[w]) }

func (b *batch) hasRoom(w *worker) bool { return b.load(w) < int(w.Slots) && !b.runsSuspect(w) }

func (b *batch) runsSuspect(w *worker) bool { return w.alone > 0 || b.isolated[w] }

// give claims one of the offer's tasks for the worker, if it should have one.
func (s *Scheduler) give(b *batch, o *offer, w *worker) bool {
	j, st := o.job, o.stage
	if !s.suits(w, j, st) || j.rests[w.Id].unfitAt(b.now) || s.yields(o, w, b.now) {
		return false
	}
	_, shared := b.jobs[j]
	seals := st.Kind == model.Stage_KIND_COMMIT && !j.Sealed
	if seals && shared {
		b.jobs[j] = true
		return false
	}
	n, ok := s.takeTask(b, j, st, w)
	if !ok {
		return false
	}
	o.given++
	change := s.claim(b, j, st, n, 0, w)
	if seals {
		return b.addAlone(j, seal(j, st, change))
	}
	b.addFor(j, &st.tasks[n], change)
	return true
}

// takeTask picks the worker's next task: a suspect if the worker is empty, or else a retry, or else a fresh task.
func (s *Scheduler) takeTask(b *batch, j *job, st *stage, w *worker) (int32, bool) {
	taken := func(t *task) bool { return b.tasks[t] }
	fits := func(t *task) bool { return !taken(t) && !s.betterElsewhere(j, st, t, w) }
	suspect := st.nextSuspect(fits)
	switch {
	case suspect != nil && b.load(w) == 0 && (!w.reserved || j.reserved[w]):
		j.releaseWorkers()
		return st.takeAgain(taken, func(t *task) bool { return t == suspect })
	case w.reserved:
		return 0, false
	case suspect != nil && (w.load == 0 || suspect.deaths().alone > 0):
		// The job's other tasks may kill too. They wait if another job has just beaten the suspect to this worker, or
		// if the suspect has already died alone.
		return 0, false
	}
	n, ok := st.takeAgain(taken, func(t *task) bool { return !t.suspect() && fits(t) })
	if ok || j.rests[w.Id].lasts(b.now) {
		return n, ok
	}
	return st.takeFresh(taken)
}

// mayPrefetch keeps tasks from waiting behind those of another job, which may be long.
func (s *Scheduler) mayPrefetch(b *batch, o *offer, w *worker) bool {
	return b.load(w) < int(w.Slots)*(1+s.prefetch(o)) && !b.runsSuspect(w) &&
		!slices.ContainsFunc(w.claims, func(c *claim) bool { return c.job != o.job && c.report == nil }) &&
		!slices.ContainsFunc(b.given[w], func(j *job) bool { return j != o.job })
}

// prefetch is how many claims a slot may hold beyond the one that it runs. Near a stage's end it is none, so that no
// task waits behind another while a slot is free.
func (s *Scheduler) prefetch(o *offer) int {
	st := o.stage
	if st.winners == 0 || st.totals.busy > int64(st.winners)*int64(shortTask) {
		return 0
	}
	mean := max(st.totals.busy/int64(st.winners), 1)
	return max(min(int(int64(roundTrip)/mean)+1, maxPrefetch, (st.unclaimed()-o.given)/(2*max(s.slots, 1))), 0)
}

// betterElsewhere reports whether the task went wrong on this worker, and there is another on which it has not.
func (s *Scheduler) betterElsewhere(j *job, st *stage, t *task, w *worker) bool {
	if !t.setbacks.shuns(w.Id) {
		return false
	}
	for _, other := range s.workers {
		if s.suits(other, j, st) && !t.setbacks.shuns(other.Id) {
			return true
		}
	}
	return false
}

func (s *Scheduler) claim(b *batch, j *job, st *stage, n, nth int32, w *worker) model.Change {
	b.given[w] = append(b.given[w], j)
	s.serial++
	j.served = s.serial
	c := &model.Claim{
		Job: j.Id, Stage: st.index, Task: n, Copy: nth, Attempt: model.AttemptName(s.fence, s.serial), Worker: w.Id,
		Revision: j.Revision, InputsVersion: j.inputs(st), ClaimedAt: b.now, Isolated: st.tasks[n].suspect(),
	}
	if c.Isolated {
		b.isolated[w] = true
	}
	return model.Change{
		Verb: "claim",
		// The worker's guard also keeps a put on a dead lease from failing the whole batch.
		If: []model.Compare{
			w.guard(),
			{Key: model.Key{Table: model.Done, ID: j.Id, TaskID: c.TaskID()}, ModRevision: st.tasks[n].stored},
			{Key: model.ClaimKey(j.Id, c.TaskID(), nth)},
		},
		Put: []model.Record{{Table: model.Claims, Value: c, Lease: w.Lease}},
	}
}

// seal makes commit's first claim the end of all that came before it.
func seal(j *job, commit *stage, change model.Change) model.Change {
	change.Verb = "seal"
	record := j.revise(&change)
	record.Sealed = true
	j.dropClaims(&change, record, 0, int(commit.index))
	return change
}
