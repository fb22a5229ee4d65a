package sched

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An attempt that cannot fetch its input fails with CLASS_INPUT_LOST, and names the winners whose files it missed.
// Those are marked lost, which makes their stage the current one again until they have been rerun.

// One change marks no more winners lost than fit beside a full batch. The next fetch failure names the others.
const (
	maxLostAtOnce    = 500
	maxLostBytesOnce = 256 << 10
)

// reads reports whether source is a task of a stage that the claim's stage reads. The check before the seal reads all.
func (j *jobState) reads(c *claim, source *model.Claim) bool {
	if source == nil || !j.Spec.Has(source.TaskID()) {
		return false
	}
	return slices.Contains(j.stages[c.Stage].Reads, source.Stage) || c.Check && source.Stage < c.Stage
}

// missingSources returns the tasks whose files the claim's report says are missing. It leaves out a task that has been
// rerun since, because the report says nothing about the new file.
func (j *jobState) missingSources(c *claim) (tasks []*task) {
	bytes := 0
	for _, named := range slices.Concat([]*model.Claim{c.report.Problem.LostSource}, c.otherLostSources) {
		if len(tasks) >= maxLostAtOnce || bytes >= maxLostBytesOnce {
			break
		}
		if !j.reads(c, named) {
			continue
		}
		t := j.task(named.TaskID())
		if t.state == taskDone && t.winner.Attempt() == named.Attempt && !slices.Contains(tasks, t) {
			tasks = append(tasks, t)
			bytes += proto.Size(t.winner.Unpack())
		}
	}
	return tasks
}

// markLost adds to the change that the file of the task's winner is gone, as the reader has reported.
func (s *Scheduler) markLost(change *model.Change, t *task, reader *claim, now int64) {
	lost := t.winner.Unpack()
	lost.Lost = true
	lost.Loss = s.explainLoss(lost, reader.report.Problem, now)
	lost.LossNotCounted = reader.job.diedInOtherJob[lost.Claim.Worker]
	record := model.Record{Table: model.Done, Value: lost}
	change.Verb = "lose"
	change.If = append(change.If, model.Compare{Key: record.Key(), ModRevision: t.modRevision})
	change.Put = append(change.Put, record)
}

// explainLoss says what became of a winner's file, as far as this leader knows.
func (s *Scheduler) explainLoss(winner *model.Outcome, report *model.Problem, now int64) *model.Loss {
	if winner.Location != nil && s.byShuffleDir[winner.Location.ShuffleDir] == nil {
		if dead := s.findDead(winner.Claim.Worker); dead != nil {
			return &model.Loss{Cause: model.Loss_CAUSE_WORKER_DIED, At: dead.DiedAt}
		}
		return &model.Loss{Cause: model.Loss_CAUSE_WORKER_GONE, At: now}
	}
	if winner.Location != nil && report.Unreachable {
		return &model.Loss{Cause: model.Loss_CAUSE_UNREACHABLE, At: now}
	}
	return &model.Loss{Cause: model.Loss_CAUSE_UNREADABLE, At: now}
}

// blameUnreachable handles a report that workers could not be reached. If they still have their leases, the fault may lie
// at either end. By default the reader is believed: the workers are excluded from making more map output, so that each
// costs the job its files only once. But one reader with a bad network must not exclude everybody. So a reader is
// believed only once, and at most half of the workers that could make the files again are excluded. Beyond that, the
// report becomes one of an unfit reader.
func (s *Scheduler) blameUnreachable(c *claim) {
	j := c.job
	if slices.ContainsFunc(j.missingSources(c), func(t *task) bool { return s.onlyItsWorkerIsLeft(j, t) }) {
		c.blameReader()
		return
	}
	unreachable := map[string]bool{}
	var sources []*stage
	for _, t := range j.missingSources(c) {
		if w := s.byShuffleDir[t.winner.ShuffleDir()]; w != nil && !j.excluded[w.Id] {
			unreachable[w.Id] = true
		}
		if st := j.stages[t.winner.Unpack().Claim.Stage]; !slices.Contains(sources, st) {
			sources = append(sources, st)
		}
	}
	tooMany := slices.ContainsFunc(sources, func(st *stage) bool { return s.excludesMost(j, st, unreachable) })
	if len(unreachable) > 0 && (j.reportedFetchFailure[c.Worker] || tooMany) {
		c.blameReader()
		return
	}
	for id := range unreachable {
		j.excluded[id] = true
		j.reportedFetchFailure[c.Worker] = true
	}
}

func (c *claim) blameReader() {
	c.report.Problem.Class = model.Problem_CLASS_UNFIT
	c.report.Problem.LostSource = nil
}

// onlyItsWorkerIsLeft reports whether a winner's file is on an excluded worker that would have to make it again itself,
// since the others that could are gone. The same reader would then fail in the same way.
func (s *Scheduler) onlyItsWorkerIsLeft(j *jobState, t *task) bool {
	w := s.byShuffleDir[t.winner.ShuffleDir()]
	return w != nil && j.excluded[w.Id] && s.isEligible(w, j, j.stages[t.winner.Unpack().Claim.Stage])
}

// excludesMost reports whether, with those that are added, more than half of the workers that meet the stage's needs
// would be excluded.
func (s *Scheduler) excludesMost(j *jobState, st *stage, added map[string]bool) bool {
	meeting, excluded := 0, 0
	for id, w := range s.workers {
		if !w.meets(st) {
			continue
		}
		meeting++
		if j.excluded[id] || added[id] {
			excluded++
		}
	}
	return 2*excluded > meeting
}

// isEligible reports whether the worker may be given tasks of the stage. An excluded worker gets tasks whose output it
// would have to serve only if no other worker that can run them is left.
func (s *Scheduler) isEligible(w *worker, j *jobState, st *stage) bool {
	if j.excluded[w.Id] && j.Spec.OnWorkers(st.Stage) {
		isLeft := func(other *worker) bool { return !j.excluded[other.Id] && !j.backoffs[other.Id].staysUnfit() }
		if s.anyWorker(j, st, isLeft) {
			return false
		}
	}
	return w.canRun(j, st)
}
