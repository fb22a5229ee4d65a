package sched

import (
	"container/list"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A claim is a worker's hold on a task, for one attempt. Its record is attached to the worker's lease.
type claim struct {
	*model.Claim
	modRevision int64
	job         *jobState
	worker      *worker
	// element is its entry in the stage's claims, and nil once its record has been deleted.
	element *list.Element
	// progress is nil until the worker has said that the attempt has started.
	progress *model.Progress
	stderr   stderrWatch
	// report is how the attempt ended, and reportQueued says that the claim is in the scheduler's reports.
	report       *model.Outcome
	reportQueued bool
	// ended says that the worker itself has reported the attempt, or that the claim is gone.
	ended bool
	// otherLostSources are the further files that the report says are missing. They are not stored with it.
	otherLostSources []*model.Claim
	// backedUp says that the attempt has had a backup attempt, and gets no other.
	backedUp bool
}

func (c *claim) key() model.Key { return model.ClaimKey(c.Job, c.TaskID(), c.Copy) }

func (c *claim) isStored() bool { return c.element != nil }

func (c *claim) task() *task { return c.job.task(c.TaskID()) }

func (c *claim) outcome(problem *model.Problem) *model.Outcome {
	return &model.Outcome{Claim: c.Claim, Problem: problem, WorkerName: c.worker.Name}
}

// unknownTime is given for an event that happened while there was no leader.
const unknownTime = 0

// cutShort returns the outcome of an attempt that its worker has not reported. It is taken to have run until now,
// unless it still waited for a slot. Its start is kept between its claim and now, since other clocks gave it.
func (c *claim) cutShort(problem *model.Problem, now int64) *model.Outcome {
	o := c.outcome(problem)
	o.StartedAt, o.EndedAt = now, now
	if c.hasSlot() {
		o.StartedAt = min(max(c.ClaimedAt, c.progress.GetStartedAt()), now)
	}
	return o
}

// hasSlot is false for a prefetched claim that waits for the worker's older attempts to end. A worker starts its oldest
// claims at once, but may take a second to say so.
func (c *claim) hasSlot() bool {
	position, _ := c.worker.findClaim(c.Attempt)
	return position < int(c.worker.Slots) || c.progress != nil
}

// countActive adds n to the counts of unreported claims that the claim's worker and job keep.
func (c *claim) countActive(n int) {
	c.worker.active += n
	c.job.active += n
	if c.Isolated {
		c.worker.isolated += n
		c.job.isolated += n
	}
}

// begin and end count the attempt against its worker's offers and its job's limit. Unlike countActive, they go on
// counting one that is being preempted until that is stored, since a new leader would let it run.
func (c *claim) begin() {
	c.worker.used = c.worker.used.Plus(c.Needs.Amounts())
	if c.runsCode() {
		c.job.live++
	}
}

func (c *claim) end() {
	if c.ended {
		return
	}
	c.ended = true
	c.worker.used = c.worker.used.Minus(c.Needs.Amounts())
	if c.runsCode() {
		c.job.live--
	}
}

func (c *claim) runsCode() bool { return c.job.stages[c.Stage].Kind.RunsCode() }

func (s *Scheduler) putClaim(record *model.Claim, modRevision int64) {
	j, w := s.jobs[record.Job], s.workers[record.Worker]
	c := &claim{Claim: record, modRevision: modRevision, job: j, worker: w}
	st := j.stages[c.Stage]
	c.element = st.claims.PushBack(c)
	st.noteStart(record)
	t := c.task()
	t.addClaim(c)
	if first := t.claims[0]; first != nil && first != c {
		first.backedUp = true
	}
	i, _ := w.findClaim(c.Attempt)
	w.claims = slices.Insert(w.claims, i, c)
	c.countActive(+1)
	c.begin()
	if w.active > int(w.Slots) {
		s.prefetching[w] = true
	}
	j.starvedSince = 0
	w.hasUpdate = true
	s.wake(w)
}

// removeClaim forgets a claim whose record was deleted. The outcome that is stored with that requeues the task.
func (s *Scheduler) removeClaim(c *claim) {
	c.job.stages[c.Stage].claims.Remove(c.element)
	c.element = nil
	c.task().removeClaim(c)
	w := c.worker
	i, _ := w.findClaim(c.Attempt)
	w.claims = slices.Delete(w.claims, i, i+1)
	if c.report == nil {
		c.countActive(-1)
	}
	if !c.ended && c.runsCode() {
		c.job.awaitConfirmation(w)
	}
	c.end()
	w.hasUpdate = true
	s.wake(w)
}

// releaseClaim forgets a claim that was deleted without an outcome, and offers its task again.
func (s *Scheduler) releaseClaim(c *claim) {
	s.removeClaim(c)
	c.job.stages[c.Stage].requeue(c.Task)
}
