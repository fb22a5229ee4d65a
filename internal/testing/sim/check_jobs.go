package sim

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A job fails after so many lost files and unfit attempts, or so many attempts of one task that could not reach their input.
const maxLosses, maxUnreachable = 50, 6

// mayReplaceRecord checks a job's new record against its old one.
func (c *checker) mayReplaceRecord(d *storedChange) {
	next := d.record
	j := c.w.job(d.record.Id)
	if d.Job == nil {
		return
	}
	require(next.SubmittedAt == d.SubmittedAt && !d.collected, "promise 4: %s is submitted over itself", d.Id)
	require(next.Sealed || !d.Sealed, "the seal of %s is broken", d.Id)
	if next.Sealed && !d.Sealed {
		c.maySeal(d.jobHistory)
	}
	switch runs := next.State == model.State_STATE_RUNNING; {
	case !d.running() && runs:
		require(d.State != model.State_STATE_SUCCEEDED && !d.Purged && next.Revision == d.Revision+1 && int(d.Revision) <= j.retries,
			"%s runs again, unasked or too late", d.Id)
		for _, tasks := range d.tasks {
			for i := range tasks {
				tasks[i].failed = 0
				tasks[i].unreachable = 0
				tasks[i].died = nil
				tasks[i].diedBeforeWin = nil
			}
		}
		c.w.reached["retry"]++
		if !next.Spec.SameJob(d.Spec) {
			c.mayChangeSpec(d, j)
		}
	case !d.running():
		require(next.State == d.State && next.Purged, "%s changes after its end", d.Id)
		require(d.State == model.State_STATE_SUCCEEDED || d.Purged || c.w.clock()+int64(maxSkew)-d.Summary.EndedAt > int64(retention),
			"promise 4: %s is purged before its time", d.Id)
	case !runs:
		c.mayEnd(d, j)
		d.endedAt = c.w.now
		c.w.reached["job "+next.State.Label()]++
		if next.State != model.State_STATE_SUCCEEDED {
			c.w.maybeRetry(j, next)
		}
	}
}

func (c *checker) mayEnd(d *storedChange, j *jobScenario) {
	switch d.record.State {
	case model.State_STATE_SUCCEEDED:
		require(d.allWon(int32(len(d.tasks))), "promise 6: %s succeeds with a task that has no winner", d.Id)
		c.checkCounters(d.jobHistory, d.record.Summary)
		c.checkReused(d.jobHistory, d.record.Summary)
	case model.State_STATE_CANCELLED:
		require(j.cancelAfter > 0 && !d.Sealed, "%s is cancelled, unasked or after its seal", d.Id)
	default:
		cause := d.record.Summary.Cause
		require(len(d.failures) > 0 && d.failures[0].Claim == cause.GetClaim() && c.fatal(d.jobHistory, cause),
			"%s fails, and %v is no cause for that", d.Id, cause)
	}
}

func (c *checker) fatal(b *jobHistory, cause *model.Outcome) bool {
	class := cause.Problem.Class
	limit := b.Spec.Policy.MaxAttempts
	switch {
	case class == model.Problem_CLASS_PERMANENT, class == model.Problem_CLASS_INPUT_LOST && b.Sealed:
		return true
	case limit == 0:
		return false
	case class == model.Problem_CLASS_FAILED:
		return b.task(cause.Claim.TaskID()).failed >= limit
	case class == model.Problem_CLASS_WORKER_LOST:
		c.w.reached["job failed for killing workers"]++
		return b.task(cause.Claim.TaskID()).diedAlone() >= isolatedDeaths
	case b.task(cause.Claim.TaskID()).unreachable >= maxUnreachable && cause.Problem.Unreachable:
		c.w.reached["no path between workers"]++
		return true
	case class == model.Problem_CLASS_UNFIT && !slices.ContainsFunc(c.w.workers, func(k *worker) bool {
		return k.usable() && c.members[k.state.ID()] != nil && !b.failedOn[k.state.ID()] && c.needsOf(cause.Claim).Fits(k.offers)
	}):
		c.w.reached["every worker unfit"]++
		return true
	}
	return b.losses >= maxLosses
}

// checkCounters demands that a status sums what the winners really counted.
func (c *checker) checkCounters(b *jobHistory, status *model.Status) {
	var sum, files int64
	for _, tasks := range b.tasks {
		for _, t := range tasks {
			if t.winner != nil {
				sum += c.attempts[t.winner.Claim.Attempt].outcome.Result.Counters[counter]
				files += int64(len(c.attempts[t.winner.Claim.Attempt].files))
			}
		}
	}
	require(status.Files.GetCount() == files, "promise 1: %s counts %d files, and its winners %d", b.Id, status.Files.GetCount(), files)
	require(status.Counters[counter] == sum, "promise 1: %s counts %d, and its winners %d", b.Id, status.Counters[counter], sum)
}

// status checks what a client is told. A deposed leader may be behind the store, but never ahead.
func (c *checker) status(t *term, id string, status *model.Status) {
	b := c.jobs[id]
	if status == nil {
		require(t.deposed() || b != nil && b.collected, "promise 4: %s knows nothing of %s", t.name, id)
		return
	}
	require(b != nil && status.Revision <= b.Revision, "%s tells of %s before it is stored", t.name, id)
	if !t.deposed() {
		require(status.State == b.State, "%s says that %s is %v, and the store %v", t.name, id, status.State, b.State)
	}
}

// published checks the parts that a commit moves into place, and all that they were made from. Even an attempt that
// has lost its claim may get this far.
func (c *checker) published(run *attempt) {
	b := c.jobs[run.Job]
	if b.Purged || b.purging {
		return
	}
	require(b.Sealed, "%v commits without a seal", run)
	c.publishedFiles(b, run)
	for _, part := range run.sources {
		winner := b.task(part.TaskID()).winner
		require(winner.GetClaim().GetAttempt() == part.Attempt, "promise 6: %v publishes %v, which is not the winner", run, part)
	}
	for _, tasks := range b.tasks[:b.commit()] {
		for _, t := range tasks {
			require(t.winner != nil, "promise 6: %v publishes before every task has a winner", run)
			c.checkInputsAreCurrent(b, c.attempts[t.winner.Claim.Attempt])
			c.checkCodeIsCurrent(b, c.attempts[t.winner.Claim.Attempt])
		}
	}
}
