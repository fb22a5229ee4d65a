package sched

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	firstRest   = 250 * time.Millisecond
	longestRest = 30 * time.Second
	// hopelessStrikes in a row, some eight seconds of rests, on every worker fail a job.
	hopelessStrikes = 6
)

// A rest keeps a worker on which a job's attempts go wrong from spoiling task after task. It is not stored: a new
// leader soon learns the same.
type rest struct {
	strikes      int
	since, until int64
	// unfit is the last strike, if that was the worker's fault. Otherwise the worker may still take retries, so that
	// a job with a bug fails without delay.
	unfit *model.Problem
}

func (r *rest) lasts(now int64) bool { return r != nil && now < r.until }

// unfitAt reports whether the worker must be given none of the job's tasks, not even retries.
func (r *rest) unfitAt(now int64) bool { return r.lasts(now) && r.unfit != nil }

// after returns the rest that follows an outcome.
func (r *rest) after(o *model.Outcome, now int64) *rest {
	class := o.Problem.GetClass()
	switch {
	case o.Problem == nil:
		return nil
	case class != model.Problem_CLASS_FAILED && class != model.Problem_CLASS_UNFIT:
		return r
	case r != nil && o.Claim.ClaimedAt <= r.since:
		return r // Attempts that ran side by side are one strike.
	}
	next := &rest{strikes: 1, since: now}
	if class == model.Problem_CLASS_UNFIT {
		next.unfit = o.Problem
	}
	if r != nil && (r.unfit == nil) == (next.unfit == nil) {
		next.strikes += r.strikes
	}
	next.until = now + int64(min(firstRest<<min(next.strikes-1, 10), longestRest))
	return next
}

func (r *rest) hopeless() bool { return r != nil && r.unfit != nil && r.strikes >= hopelessStrikes }

// trusts reports whether the worker is worth a backup, or another job's slot. give asks less: it also tries a worker
// again after a rest, which costs nobody else.
func (s *Scheduler) trusts(w *worker, j *job, st *stage) bool {
	return s.suits(w, j, st) && j.rests[w.Id] == nil
}

// allUnfit reports whether no worker is left to hope for, once the struck one has this rest.
func (s *Scheduler) allUnfit(j *job, struck *worker, r *rest) bool {
	if !r.hopeless() || struck.stored == 0 {
		return false
	}
	for _, w := range s.workers {
		if w != struck && w.canRun(j) && !j.rests[w.Id].hopeless() {
			return false
		}
	}
	return true
}
