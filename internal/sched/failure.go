package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxLosses stops a task that keeps finding its worker unfit, or whose file keeps being lost.
	maxLosses = 50
	// maxUnreachable fails a job soon if its workers cannot reach each other, however many there are to try.
	maxUnreachable = 6
)

// A failureHistory is what has gone wrong with a task in its job's present revision. It is built from the stored
// failures, so a new leader has the same.
type failureHistory struct {
	// failed counts the attempts that were the code's fault.
	failed int32
	// uncounted is how many attempts found their worker unfit, and how many winners lost their file. Neither counts
	// towards MaxAttempts.
	uncounted int32
	// unreachable counts those of the uncounted that could not reach the worker with their input.
	unreachable int32
	// workers are those on which the task has failed, and which should leave it to others.
	workers []string
	// deaths holds the attempts whose worker's lease ended.
	deaths []*model.Claim
}

// with returns a copy of the history that includes one more failure. The receiver may be nil.
func (h *failureHistory) with(failure *model.Outcome) *failureHistory {
	var next failureHistory
	if h != nil {
		next = *h
	}
	class := failure.Problem.GetClass()
	switch {
	case failure.TaskFailed():
		next.failed++
	case class == model.Problem_CLASS_WORKER_LOST && !failure.LossNotCounted:
		next.deaths = append(slices.Clip(next.deaths), failure.Claim)
	case failure.Lost && !failure.LossNotCounted, class == model.Problem_CLASS_UNFIT:
		next.uncounted++
		if failure.Problem.GetUnreachable() {
			next.unreachable++
		}
	}
	if (failure.TaskFailed() || class == model.Problem_CLASS_UNFIT) && !next.failedOn(failure.Claim.Worker) {
		next.workers = append(slices.Clip(next.workers), failure.Claim.Worker)
	}
	return &next
}

func (h *failureHistory) failedOn(worker string) bool {
	return h != nil && slices.Contains(h.workers, worker)
}

// fail adds to the change an attempt that did not succeed, and what follows from it: lost map output, or the end of the
// job. pause is the worker's back-off after this attempt. It reports whether the change affects the whole job.
func (s *Scheduler) fail(b *batch, change *model.Change, c *claim, pause *backoff) (wholeJob bool) {
	j := c.job
	change.Verb = "fail"
	addFailure(change, j.limitStderr(c.report, 2*maxJobStderr))
	if times := s.fatalFailures(c, pause); times > 0 {
		*change = endFailed(c, *change, times, b.now)
		j.recordCancelled(change, c, b.limit/2-b.bytes)
		return true
	}
	if c.report.Problem.Class != model.Problem_CLASS_INPUT_LOST {
		return false
	}
	sources := j.missingSources(c)
	for _, source := range sources {
		s.markLost(change, source, c, b.now)
	}
	return len(sources) > 0
}

// fatalFailures decides whether the claim's failure ends its job. If so, it returns how often that kind of failure has
// happened, for the message to the user. Otherwise it returns 0.
func (s *Scheduler) fatalFailures(c *claim, pause *backoff) int32 {
	j, problem := c.job, c.report.Problem
	// A sealed job cannot make its input again, and no rerun makes a file that the task does not read.
	inputGoneForGood := problem.Class == model.Problem_CLASS_INPUT_LOST && (j.Sealed || !j.reads(c, problem.LostSource))
	if problem.Class == model.Problem_CLASS_PERMANENT || inputGoneForGood {
		return 1
	}
	if j.Spec.Policy.GetMaxAttempts() <= 0 {
		return 0 // The job retries for ever.
	}
	history := c.task().history.with(c.report)
	switch problem.Class {
	case model.Problem_CLASS_FAILED:
		// While the task's other attempt runs, it may yet win.
		if history.failed >= j.Spec.Policy.MaxAttempts && c.task().otherAttempt(c) == nil {
			return history.failed
		}
	case model.Problem_CLASS_WORKER_LOST:
		if !c.report.LossNotCounted {
			return j.fatalDeaths(c)
		}
	case model.Problem_CLASS_UNFIT:
		noRoute := problem.Unreachable && history.unreachable >= maxUnreachable && j.stages[c.Stage].winners == 0
		if history.uncounted >= maxLosses || noRoute || s.allUnfit(c, pause) {
			return history.uncounted
		}
	case model.Problem_CLASS_INPUT_LOST:
		for _, source := range j.missingSources(c) {
			if source.history != nil && source.history.uncounted >= maxLosses {
				return source.history.uncounted
			}
		}
	}
	return 0
}

// endFailed returns one change that both stores the claim's failure and ends its job.
func endFailed(c *claim, failure model.Change, times int32, now int64) model.Change {
	change := c.job.end(model.State_STATE_FAILED, now)
	record := change.Put[0].Value.(*model.Job)
	record.Summary.Cause, record.Summary.CauseCount = c.report, times
	// The summary was made from the stored state, which does not have this failure yet.
	st := record.Summary.Stages[c.Stage]
	if c.report.TaskFailed() {
		st.Failed++
	}
	st.Stats.PeakMemory = max(st.Stats.PeakMemory, c.report.Problem.GetPeakMemory())
	if c.isStored() {
		record.DeletedAttempts[c.Stage]-- // The attempt gets a failure record, which counts it.
	} else {
		st.Attempts++
	}
	change.If = append(change.If, failure.If...)
	change.Put = append(change.Put, failure.Put...)
	return change
}

func addFailure(change *model.Change, o *model.Outcome) {
	change.Put = append(change.Put, model.Record{Table: model.Failures, Value: o})
}

// forgetFailures is called when a job's revision changes, since failures count within one revision.
func (j *jobState) forgetFailures() {
	for _, st := range j.stages {
		st.failedPeak = 0
		for i := range st.tasks {
			st.tasks[i].history = nil
		}
	}
}
