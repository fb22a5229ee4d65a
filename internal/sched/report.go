package sched

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxLosses stops a task that keeps finding its worker unfit, or whose file never lasts.
	maxLosses = 50
	// A job keeps this much of its winners' stderr, and as much again for failures.
	maxJobStderr  = 4 << 20
	stderrNotKept = "[not kept: the job has written too much to stderr]\n"
)

// report queues the end of an attempt. The record is built from the stored claim and within the limits, whatever the
// worker sent.
func (s *Scheduler) report(c *claim, sent *model.Outcome) {
	if c.report != nil {
		return
	}
	o := c.outcome(nil)
	o.StartedAt, o.EndedAt = sent.StartedAt, max(sent.StartedAt, sent.EndedAt)
	o.Stderr = sent.Stderr[max(len(sent.Stderr)-model.MaxStderr, 0):]
	switch p := sent.Problem; {
	case p != nil:
		o.Problem = &model.Problem{
			Class: p.Class, Message: clip(p.Message), Command: clip(p.Command), Input: clip(p.Input),
			Unreachable: p.Unreachable, Stalled: p.Stalled,
		}
		if proto.Size(p.LostSource) <= model.MaxMessage {
			o.Problem.LostSource = p.LostSource
		}
		c.otherSources = p.OtherLostSources
		if _, known := model.Problem_Class_name[int32(p.Class)]; !known || p.Class == model.Problem_CLASS_UNSPECIFIED {
			o.Problem.Class = model.Problem_CLASS_FAILED
		}
	case sent.Result.ExceedsLimits():
		o.Problem = model.Problemf(model.Problem_CLASS_PERMANENT, "the task's counters are past their limits")
	default:
		o.Result = cmp.Or(sent.Result, &model.Result{})
		if c.job.Spec.OnWorkers(c.job.stages[c.Stage].Stage) {
			o.Location = c.worker.Location
		}
	}
	c.weigh(-1)
	s.enqueue(c, o)
	if o.Problem.GetUnreachable() && o.Problem.Class == model.Problem_CLASS_INPUT_LOST && !s.barHolders(c) {
		o.Problem.Class, o.Problem.LostSource = model.Problem_CLASS_UNFIT, nil
	}
}

func (s *Scheduler) enqueue(c *claim, report *model.Outcome) {
	if !c.queued {
		s.reports = append(s.reports, c)
	}
	c.report, c.queued = report, true
}

func clip(text string) string { return text[:min(len(text), model.MaxMessage)] }

func (c *claim) outcome(problem *model.Problem) *model.Outcome {
	return &model.Outcome{Claim: c.Claim, Problem: problem, WorkerName: c.worker.Name}
}

// planReports takes reports in the order in which they came, and keeps those that must wait for another batch.
func (s *Scheduler) planReports(b *batch) {
	var waiting []*claim
	for len(s.reports) > 0 && !b.full() {
		c := s.reports[0]
		s.reports = s.reports[1:]
		// The claim of a worker that is gone went with its lease, and only the loss is left to record.
		held := c.listed != nil || c.worker.stored == 0 && c.report.Problem.GetClass() == model.Problem_CLASS_WORKER_LOST
		c.queued = held && c.job.isRunning() && c.job.Revision == c.Revision && !s.planReport(b, c)
		if c.queued {
			waiting = append(waiting, c)
		}
	}
	if len(waiting) > 0 {
		s.reports = append(waiting, s.reports...)
	}
}

func (s *Scheduler) planReport(b *batch, c *claim) bool {
	j, t := c.job, c.job.task(c.TaskID())
	if b.jobs[j] || b.tasks[t] {
		return false
	}
	var change model.Change
	if c.listed != nil {
		change = model.Change{If: []model.Compare{{Key: c.key(), ModRevision: c.stored}}, Delete: []model.Key{c.key()}}
	}
	rest := j.rests[c.Worker].after(c.report, b.now)
	var alone bool
	if c.report.Problem == nil {
		alone = j.complete(&change, c)
	} else {
		alone = s.fail(&change, c, rest, b.now)
	}
	if !alone {
		b.addFor(j, t, change)
	} else if !b.addAlone(j, change) {
		return false
	}
	j.rests[c.Worker] = rest
	if rest == nil || c.listed == nil {
		delete(j.rests, c.Worker)
	}
	if c.report.Problem == nil {
		j.judgeSpeed(c)
	}
	return true
}

// complete makes the attempt its task's winner. It reports whether the change decides for the whole job.
func (j *job) complete(change *model.Change, c *claim) (alone bool) {
	t := j.task(c.TaskID())
	change.Verb = "complete"
	change.Put = append(change.Put, model.Record{Table: model.Done, Value: j.withinLimit(c.report, maxJobStderr)})
	if other := t.claims[1-c.Copy]; other != nil {
		change.Delete = append(change.Delete, other.key())
		putFailure(change, other.outcome(model.Problemf(model.Problem_CLASS_ABANDONED, "another attempt finished first")))
	}
	if t.winner == nil {
		return false
	}
	putFailure(change, t.winner)
	if t.winner.Result.Digest == c.report.Result.Digest {
		return false
	}
	// What was made from the lost winner does not fit with what will be made from this one.
	change.Verb = "void"
	record, later := j.revise(change), int(c.Stage)+1
	j.dropClaims(change, record, later, len(j.stages))
	change.Clear = append(change.Clear, j.span(model.Done, later, len(j.stages)))
	for _, st := range j.stages[later:] {
		record.DeletedAttempts[st.index] += int64(st.winners)
	}
	return true
}

// fail records an attempt that did not win, with what follows from it. It reports whether that concerns the whole job.
func (s *Scheduler) fail(change *model.Change, c *claim, rest *rest, now int64) (alone bool) {
	j := c.job
	change.Verb = "fail"
	putFailure(change, j.withinLimit(c.report, 2*maxJobStderr))
	after := j.task(c.TaskID()).setbacks.with(c.report)
	limited := j.Spec.Policy.GetMaxAttempts() > 0

	var times int32
	switch c.report.Problem.Class {
	case model.Problem_CLASS_PERMANENT:
		times = 1
	case model.Problem_CLASS_FAILED:
		// The task's other attempt may yet win.
		if limited && after.failed >= j.Spec.Policy.MaxAttempts && j.task(c.TaskID()).claims[1-c.Copy] == nil {
			times = after.failed
		}
	case model.Problem_CLASS_WORKER_LOST:
		if limited {
			times = j.fatalDeaths(c)
		}
	case model.Problem_CLASS_UNFIT:
		noPath := c.report.Problem.Unreachable && after.cutOff >= maxCutOff && j.stages[c.Stage].winners == 0
		if limited && (after.lost >= maxLosses || noPath || s.allUnfit(j, c.worker, rest)) {
			times = after.lost
		}
	case model.Problem_CLASS_INPUT_LOST:
		sources := j.sources(c)
		worn := slices.IndexFunc(sources, func(t *task) bool { return t.setbacks != nil && t.setbacks.lost >= maxLosses })
		switch {
		case j.Sealed, !j.reads(c, c.report.Problem.LostSource):
			times = 1 // Nothing can run again, so no retry can help.
		case limited && worn >= 0:
			times = sources[worn].setbacks.lost
		case len(sources) > 0:
			for _, source := range sources {
				j.lose(change, source)
			}
			return true
		}
	}
	if times == 0 {
		return false
	}
	*change = s.endFailed(c, *change, times, now)
	return true
}

func putFailure(change *model.Change, o *model.Outcome) {
	change.Put = append(change.Put, model.Record{Table: model.Failures, Value: o})
}

func (j *job) withinLimit(o *model.Outcome, limit int) *model.Outcome {
	if o.Stderr != "" && j.stderrBytes >= limit {
		o = proto.CloneOf(o)
		o.Stderr = stderrNotKept
	}
	return o
}
