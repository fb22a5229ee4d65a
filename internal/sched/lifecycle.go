package sched

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// ErrNoJob means that the job was never submitted, or has been collected.
var ErrNoJob = errors.New("no such job")

func (s *Scheduler) job(id string) (*job, error) {
	if j := s.jobs[id]; j != nil {
		return j, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNoJob, id)
}

// Submit returns the change that makes a job, or none if the job exists. Like Cancel's, Retry's and Collect's, it is a
// batch of its own.
func (s *Scheduler) Submit(id string, spec *model.Spec, now int64) []model.Change {
	if s.jobs[id] != nil {
		return nil
	}
	record := model.Record{Table: model.Jobs, Value: &model.Job{
		Id: id, Spec: spec, State: model.State_STATE_RUNNING, Revision: 1, SubmittedAt: now,
		DeletedAttempts: make([]int64, len(spec.Stages)),
	}}
	return []model.Change{{Verb: "submit", If: []model.Compare{{Key: record.Key()}}, Put: []model.Record{record}}}
}

// Cancel returns the change that stops a job, or none if it has ended or is sealed.
func (s *Scheduler) Cancel(id string, now int64) []model.Change {
	if j := s.jobs[id]; j.isRunning() && !j.Sealed {
		return []model.Change{s.end(j, model.State_STATE_CANCELLED, now)}
	}
	return nil
}

// CollectGarbage returns the batches that delete the oldest job that ended more than model.Retention ago.
// If space is short and there is none, they delete the task records of the oldest job that succeeded.
func (s *Scheduler) CollectGarbage(now int64, spaceIsShort bool) [][]model.Change {
	var spare *job
	for _, id := range s.ids {
		switch j := s.jobs[id]; {
		case j.isRunning():
		case now-j.Summary.EndedAt > int64(model.Retention):
			return append(j.purge(), []model.Change{{Verb: "collect", Delete: []model.Key{j.guard().Key}}})
		case spare == nil && spaceIsShort && j.State == model.State_STATE_SUCCEEDED && !j.Purged:
			spare = j
		}
	}
	if spare != nil {
		return spare.purge()
	}
	return nil
}

// purge may be cut short. It marks a job that could be retried first, so that no retry meets half of its records, and
// one that succeeded last, so that Collect chooses it again.
func (j *job) purge() (batches [][]model.Change) {
	for _, table := range []model.Table{model.Done, model.Failures} {
		for span := range j.KeyRanges(table) {
			batches = append(batches, []model.Change{{Verb: "purge", Clear: []model.KeyRange{span}}})
		}
	}
	mark := []model.Change{{Verb: "purge"}}
	j.revise(&mark[0]).Purged = true
	if j.State == model.State_STATE_SUCCEEDED {
		return append(batches, mark)
	}
	return slices.Insert(batches, 0, mark)
}

// revise adds a new record of the job to the change, and returns it to be edited.
func (j *job) revise(change *model.Change) *model.Job {
	record := proto.CloneOf(j.Job)
	change.If = append(change.If, j.guard())
	change.Put = append(change.Put, model.Record{Table: model.Jobs, Value: record})
	return record
}

// dropClaims deletes the claims of the stages from one up to, and without, another.
func (j *job) dropClaims(change *model.Change, record *model.Job, from, to int) {
	if from < to {
		change.Clear = append(change.Clear, j.span(model.Claims, from, to))
	}
	for _, st := range j.stages[from:to] {
		record.DeletedAttempts[st.index] += int64(st.claims.Len())
	}
}

func (s *Scheduler) end(j *job, state model.State, now int64) model.Change {
	change := model.Change{Verb: "end"}
	record := j.revise(&change)
	j.dropClaims(&change, record, 0, len(j.stages))
	record.State, record.Summary = state, j.status(false)
	record.TaskBytes = j.taskBytes()
	record.Summary.State, record.Summary.EndedAt = state, now
	return change
}

// endFailed joins the end of a job to the failure that causes it.
func (s *Scheduler) endFailed(c *claim, failure model.Change, times int32, now int64) model.Change {
	change := s.end(c.job, model.State_STATE_FAILED, now)
	record := change.Put[0].Value.(*model.Job)
	record.Summary.Cause, record.Summary.CauseCount = c.report, times
	st := record.Summary.Stages[c.Stage]
	if blamesCode(c.report) {
		st.Failed++
	}
	if c.listed != nil {
		record.DeletedAttempts[c.Stage]-- // It has a record of its own.
	} else {
		st.Attempts++
	}
	change.If, change.Put = append(change.If, failure.If...), append(change.Put, failure.Put...)
	return change
}
