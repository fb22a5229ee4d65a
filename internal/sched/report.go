package sched

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A job keeps this much of its winners' stderr, and as much again for failures.
const maxJobStderr = 4 << 20

// report queues the end of an attempt for the next batch. It builds the record from the stored claim, and limits the
// size of each field, so that nothing a worker sends can harm the store.
func (s *Scheduler) report(c *claim, sent *model.Outcome) {
	if c.report != nil {
		return
	}
	o := c.outcome(nil)
	o.StartedAt, o.EndedAt = sent.StartedAt, max(sent.StartedAt, sent.EndedAt)
	o.Stderr = sent.Stderr[max(len(sent.Stderr)-model.MaxStderr, 0):]
	o.StderrOffset = sent.StderrOffset + int64(len(sent.Stderr)-len(o.Stderr))
	p := sent.Problem
	switch {
	case p != nil:
		o.Problem = &model.Problem{
			Class: p.Class, Message: clip(p.Message), Command: clip(p.Command), Input: clip(p.Input),
			Unreachable: p.Unreachable, Stalled: p.Stalled, OfEarlierStage: p.OfEarlierStage, OverNeed: p.OverNeed,
			DidNotStart: p.DidNotStart, PeakMemory: p.PeakMemory,
		}
		if proto.Size(p.LostSource) <= model.MaxMessage {
			o.Problem.LostSource = p.LostSource
		}
		c.otherLostSources = p.OtherLostSources
		_, known := model.Problem_Class_name[int32(p.Class)]
		if !known || p.Class == model.Problem_CLASS_UNSPECIFIED {
			o.Problem.Class = model.Problem_CLASS_FAILED
		}
	case sent.Result.ExceedsLimits() || len(sent.Result.GetBadRecords().GetExample()) > model.MaxMessage:
		o.Problem = model.Problemf(model.Problem_CLASS_PERMANENT, "the task's counters are past their limits")
	default:
		o.Result = cmp.Or(sent.Result, &model.Result{})
		if c.job.Spec.OnWorkers(c.job.stages[c.Stage].Stage) {
			o.Location = c.worker.Location
		}
		if c.job.stages[c.Stage].mayBeSlowest(o) {
			o.SlowInput = clip(c.progress.GetInput())
		}
		c.job.failIfPastBadRecordLimit(c, o)
	}
	c.countActive(-1)
	s.queueReport(c, o)
	if o.Problem.GetUnreachable() && o.Problem.Class == model.Problem_CLASS_INPUT_LOST {
		s.blameUnreachable(c)
	}
}

func (s *Scheduler) queueReport(c *claim, report *model.Outcome) {
	c.report = report
	s.noteEnd(c)
	if !c.reportQueued {
		c.reportQueued = true
		s.reports = append(s.reports, c)
	}
}

func clip(text string) string { return text[:min(len(text), model.MaxMessage)] }

// planReports takes reports in the order in which they came, and keeps those that must wait for another batch.
func (s *Scheduler) planReports(b *batch) {
	var waiting []*claim
	for len(s.reports) > 0 && !b.full() {
		c := s.reports[0]
		s.reports = s.reports[1:]
		if c.reportCounts() {
			planned := s.planReport(b, c)
			if !planned {
				waiting = append(waiting, c)
				continue
			}
		}
		c.reportQueued = false
	}
	if len(waiting) > 0 {
		s.reports = append(waiting, s.reports...)
	}
}

// reportCounts says whether the report is still to be stored. An attempt that has lost its claim changes nothing, except
// that the loss of its worker is recorded: that claim went with the lease.
func (c *claim) reportCounts() bool {
	workerLost := !c.worker.isStored() && c.report.Problem.GetClass() == model.Problem_CLASS_WORKER_LOST
	return (c.isStored() || workerLost) && c.job.isRunning() && c.job.Revision == c.Revision
}

// planReport adds the change that stores the claim's report, or returns false if that must wait for another batch.
func (s *Scheduler) planReport(b *batch, c *claim) bool {
	j, t := c.job, c.task()
	if b.jobs[j] == closedForBatch || b.tasks[t] {
		return false
	}
	var change model.Change
	if c.isStored() {
		change = model.Change{If: []model.Compare{{Key: c.key(), ModRevision: c.modRevision}}, Delete: []model.Key{c.key()}}
	}
	pause := j.backoffs[c.Worker].after(c.report, b.now)
	if pause != nil && !s.OwnWorkers {
		pause.workerName = c.worker.Name
	}
	var wholeJob bool
	switch {
	case c.report.Problem != nil:
		wholeJob = s.fail(b, &change, c, pause)
	case c.Check:
		j.passCheck(&change, c)
		wholeJob = true
	default:
		wholeJob = j.complete(&change, c, b.now)
	}
	if wholeJob {
		added := b.addJobChange(j, change)
		if !added {
			return false
		}
	} else {
		b.addTaskChange(j, t, change)
	}
	if c.report.Problem != nil && !slices.Contains(b.failed, j) {
		b.failed = append(b.failed, j)
	}
	if c.Isolated && c.report.Problem != nil {
		b.jobs[j] = closedForBatch // This suspect is to run again before the job's others, and cannot until its failure is stored.
	}
	if pause != nil && c.isStored() {
		j.backoffs[c.Worker] = pause
	} else {
		delete(j.backoffs, c.Worker)
	}
	if c.report.Problem == nil {
		j.noteWorkerSpeed(c)
	}
	return true
}

// complete adds to the change that the attempt is its task's winner. It reports whether the change affects the whole job.
func (j *jobState) complete(change *model.Change, c *claim, now int64) (wholeJob bool) {
	t := c.task()
	change.Verb = "complete"
	change.Put = append(change.Put, model.Record{Table: model.Done, Value: j.limitStderr(c.report, maxJobStderr)})
	if other := t.otherAttempt(c); other != nil {
		change.Delete = append(change.Delete, other.key())
		addFailure(change, other.cutShort(model.Problemf(model.Problem_CLASS_OUTRUN, "another attempt finished first, so this one was stopped"), now))
	}
	if t.state != taskRerunning {
		return false
	}
	lost := t.winner.Unpack()
	addFailure(change, lost) // The lost winner is replaced, and counts as a loss from now on.
	if lost.Result.Digest == c.report.Result.Digest {
		return false
	}
	j.invalidateFrom(change, int(c.Stage)+1)
	return true
}

// invalidateFrom makes a stage and all later ones start again. A rerun has given different output, so what they made from
// the lost file would not fit with what they will make from the new one.
func (j *jobState) invalidateFrom(change *model.Change, first int) {
	change.Verb = "void"
	record := j.editRecord(change)
	j.dropClaims(change, record, first, len(j.stages))
	j.dropWinners(change, record, first, len(j.stages))
}

// limitStderr returns the outcome without its stderr, if the job has already stored limit bytes of that.
func (j *jobState) limitStderr(o *model.Outcome, limit int) *model.Outcome {
	if o.Stderr != "" && j.stderrBytes >= limit {
		o = proto.CloneOf(o)
		o.StderrOffset += int64(len(o.Stderr))
		o.Stderr = model.StderrNotKept
	}
	return o
}
