package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// shortTask is the longest mean time of tasks that may be claimed ahead. A reused task counts as taking none.
const shortTask = 50 * time.Millisecond

// mayWrite checks each record of a change against the state before its batch.
func (c *checker) mayWrite(d *storedChange) {
	for _, record := range d.Put {
		switch v := record.Value.(type) {
		case *model.Worker:
			require(c.members[v.Id] == nil, "%s joins twice", v.Id)
		case *model.Claim:
			c.mayClaim(d.jobHistory, v)
		}
	}
	if d.winner != nil {
		c.mayWin(d)
	}
	for _, o := range d.lost {
		c.mayLose(d.jobHistory, o)
	}
	if len(d.lost) > 0 && d.failures[0].Problem.Unreachable {
		c.w.reached["serving worker blamed"]++
	}
	if len(d.lost) > 1 {
		c.w.reached["lose many"]++
	}
	for _, o := range d.failures {
		c.mayRecordFailure(d, o)
	}
	if d.record != nil {
		c.mayReplaceRecord(d)
	}
}

func (c *checker) mayClaim(b *jobHistory, v *model.Claim) {
	t := b.task(v.TaskID())
	m := c.members[v.Worker]
	require(model.CompareAttempts(v.Attempt, c.newest) > 0, "%s is claimed after %s", v.Attempt, c.newest)
	c.newest = v.Attempt
	require(b.running() && v.Revision == b.Revision, "%s is claimed for a run of %s that is over", v.Attempt, b.Id)
	require(b.ready(v.Stage), "promise 2: %s is claimed before the stages before it are complete", v.Attempt)
	require(t.winner == nil || t.winner.Lost, "promise 1: %s is claimed for a task that has a winner", v.Attempt)
	require(b.needed(v.Stage), "%s makes a file that nobody needs", v.Attempt)
	require(m != nil && slices.Contains(m.Formats, b.Spec.Format), "%s goes to %s, which cannot run it", v.Attempt, v.Worker)
	require(c.needsOf(v).Fits(m.Offers), "%s goes to %s, which does not meet its needs", v.Attempt, v.Worker)
	c.mayRunAgain(b, v)
	c.mayCommitUnchecked(b, v)
	if v.Copy == 0 {
		require(t.claims == [2]*claim{}, "%s is claimed for a task that is not pending", v.Attempt)
	} else {
		require(t.claims[1] == nil && b.Spec.Policy.Backups && v.Stage < b.commit(), "%s is a backup where none may be", v.Attempt)
		c.w.reached["backup"]++
	}

	unreported := int32(0)
	for _, held := range m.claims {
		// Another job's attempt may be on its way out, to make room for this one.
		if held.report == nil && held.Job == v.Job {
			unreported++
		}
	}
	if unreported >= m.Slots {
		var busy, winners int64
		for _, t := range b.tasks[v.Stage] {
			if t.winner == nil {
				continue
			}
			winners++
			if t.winner.Result.Origin == nil {
				busy += t.winner.EndedAt - t.winner.StartedAt
			}
		}
		require(winners > 0 && busy <= winners*int64(shortTask), "%s goes to %s, which has no free slot", v.Attempt, v.Worker)
		c.w.reached["claimed ahead"]++
	}
}

func (c *checker) mayWin(d *storedChange) {
	name := d.winner.Claim.Attempt
	held := c.claims[name]
	run := c.attempts[name]
	old := d.task(d.winner.Claim.TaskID()).winner
	require(held != nil && held.held, "promise 1: %s wins without a claim", name)
	require(old == nil || old.Lost, "promise 1: %s wins a task that has a winner", name)
	require(run != nil && run.outcome.GetResult() != nil && !held.discarded, "promise 1: %s wins, and has made no file", name)
	made := run.outcome.Result
	stored := d.winner.Result
	require(made.Digest == stored.Digest && made.Counters[counter] == stored.Counters[counter], "%s is stored with another's result", name)
	require(d.winner.Location.GetShuffleDir() == run.outcome.Location.GetShuffleDir(), "%s is stored as lying where it does not", name)
	c.checkInputsAreCurrent(d.jobHistory, run)
	c.forgetDeaths(d.jobHistory, held.Claim)
	if held.Copy > 0 {
		c.w.reached["backup won"]++
	}
	if held.fence != c.w.fence {
		c.w.reached["attempt outlived its leader"]++
	}
	if d.invalidates {
		c.w.reached["invalidated"]++
	} else if old != nil {
		c.w.reached["made again the same"]++
	}
}

// checkInputsAreCurrent demands that what an attempt really read equals what the present winners wrote.
func (c *checker) checkInputsAreCurrent(b *jobHistory, run *attempt) {
	for _, source := range run.sources {
		if winner := b.task(source.TaskID()).winner; winner == nil || winner.Result.Digest != source.outcome.Result.Digest {
			require(false, "promise 6: %v was made from %v, and that task's winner is another, with other records", run, source)
		}
	}
}

func (c *checker) mayLose(b *jobHistory, o *model.Outcome) {
	name := o.Claim.Attempt
	old := b.task(o.Claim.TaskID()).winner
	require(!b.Sealed, "%s is lost after the seal", name)
	require(old != nil && old.Claim.Attempt == name && old.Result.Digest == o.Result.GetDigest(), "%s is lost, and is not the winner", name)
	require(c.claims[name].fetchFailed, "%s is lost, and nobody has missed its file", name)
	if o.Loss.Cause == model.Loss_CAUSE_WORKER_DIED {
		require(c.members[o.Claim.Worker] == nil, "%s is lost with a dead worker, whose lease lasts", name)
	}
	if o.LossNotCounted {
		c.w.reached["loss not counted"]++
	} else {
		b.losses++
	}
	c.w.reached["lose"]++
}

// mayRecordFailure demands that an attempt's record among the failures says what really happened.
func (c *checker) mayRecordFailure(d *storedChange, o *model.Outcome) {
	name := o.Claim.Attempt
	class := o.Problem.GetClass()
	held := c.claims[name]
	t := d.task(o.Claim.TaskID())
	require(held != nil && !held.inFailures, "%s is among the failures twice, or was never claimed", name)
	held.inFailures = true
	switch {
	case o.Problem == nil:
		require(t.winner.GetLost() && t.winner.Claim.Attempt == name && d.winner != nil, "%s is replaced, and was not lost", name)
	case class == model.Problem_CLASS_WORKER_LOST:
		require(held.orphaned, "promise 5: %s is given up, though its lease lasts", name)
		t.died = append(t.died, o.Claim)
		c.w.reached["attempt lost"]++
	case class == model.Problem_CLASS_OUTRUN:
		require(d.winner != nil && d.winner.Claim.TaskID() == held.TaskID(), "%s is outrun, and no other attempt wins", name)
	case class == model.Problem_CLASS_CANCELLED:
		ends := d.record != nil && d.record.State != model.State_STATE_RUNNING
		// The leader may not have heard yet that the lease has ended.
		require(ends && (held.held || held.orphaned), "%s is cancelled, and not with its job", name)
		c.w.reached["attempt cancelled"]++
	case class == held.report.GetProblem().GetClass(), class == model.Problem_CLASS_UNFIT && held.report.GetProblem().GetUnreachable():
		require(held.held, "%s is recorded as a failure without a claim", name)
		c.countFailure(d.jobHistory, held, class)
	case class == model.Problem_CLASS_ABANDONED && c.workerByID[held.Worker].draining:
	default:
		require(class == model.Problem_CLASS_ABANDONED && len(c.jobs) > 1, "promise 5: %s is recorded as %v, which is not so", name, class)
		require(d.Spec.Policy.Backups, "%s is preempted, though its job may have side effects", name)
		c.w.reached["preempted"]++
	}
}

func (c *checker) countFailure(b *jobHistory, held *claim, class model.Problem_Class) {
	switch class {
	case model.Problem_CLASS_FAILED:
		b.task(held.TaskID()).failed++
	case model.Problem_CLASS_UNFIT:
		b.losses++
		if held.report.Problem.Unreachable {
			b.task(held.TaskID()).unreachable++
			c.w.reached["reader blamed"]++
		}
	default:
		return
	}
	b.failedOn[held.Worker] = b.failedOn[held.Worker] || class == model.Problem_CLASS_UNFIT
}
