package sched

import (
	"maps"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second
	// A job fails once every worker that meets its needs has been unfit so many times in a row, which takes some eight seconds.
	maxUnfitInARow = 6
)

// A backoff is a worker's pause from one job's tasks after a failure, so that a broken worker does not fail task after
// task. It doubles with each failure in a row, and a success ends it. A nil *backoff is a worker with no such failure.
// It is not stored: a new leader soon learns the same.
type backoff struct {
	failures     int
	since, until int64
	// unfit is the last failure, if that was the worker's fault. If it was the code's, the worker may still take
	// retries, so that a job with a bug fails without delay.
	unfit *model.Problem
	// workerName is empty without a cluster, where there is only one worker.
	workerName string
}

func (b *backoff) inForce(now int64) bool { return b != nil && now < b.until }

// isUnfit reports whether the last failure was the worker's fault.
func (b *backoff) isUnfit() bool { return b != nil && b.unfit != nil }

// blocksRetries reports whether the worker must be given none of the job's tasks, not even retries.
func (b *backoff) blocksRetries(now int64) bool { return b.inForce(now) && b.unfit != nil }

// staysUnfit reports whether the worker has been unfit so often that the job no longer waits for it to recover.
func (b *backoff) staysUnfit() bool { return b.isUnfit() && b.failures >= maxUnfitInARow }

// after returns the back-off that follows an outcome.
func (b *backoff) after(o *model.Outcome, now int64) *backoff {
	class := o.Problem.GetClass()
	switch {
	case o.Problem == nil:
		return nil
	case class != model.Problem_CLASS_FAILED && class != model.Problem_CLASS_UNFIT:
		return b
	case b != nil && o.Claim.ClaimedAt <= b.since:
		return b // Attempts that ran side by side count as one failure.
	}
	next := &backoff{failures: 1, since: now}
	if class == model.Problem_CLASS_UNFIT {
		next.unfit = o.Problem
	}
	sameKind := b != nil && (b.unfit == nil) == (next.unfit == nil)
	if sameKind {
		next.failures += b.failures
	}
	next.until = now + int64(min(firstBackoff<<min(next.failures-1, 10), longestBackoff))
	return next
}

// isReliable reports whether the worker is worth a backup attempt, or a slot that is taken from another job. An ordinary
// claim asks less: it also tries a worker whose back-off has run out, since that costs nobody else.
func (s *Scheduler) isReliable(w *worker, j *jobState, st *stage) bool {
	return s.isEligible(w, j, st) && j.backoffs[w.Id] == nil
}

// unfitWorkers names some that the job is passing over. Nothing else would tell of them, since their work goes elsewhere.
func (j *jobState) unfitWorkers() map[string]string {
	const most = 5
	reasons := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(j.backoffs)) {
		if pause := j.backoffs[id]; pause.unfit != nil && pause.workerName != "" && len(reasons) < most {
			reasons[pause.workerName] = pause.unfit.Message
		}
	}
	return reasons
}

// allUnfit reports whether every worker that can run the claim's stage stays unfit, given the new back-off of its own.
func (s *Scheduler) allUnfit(failed *claim, pause *backoff) bool {
	j := failed.job
	mayRecover := func(w *worker) bool { return w != failed.worker && !j.backoffs[w.Id].staysUnfit() }
	return pause.staysUnfit() && failed.worker.isStored() && !s.anyWorker(j, j.stages[failed.Stage], mayRecover)
}
