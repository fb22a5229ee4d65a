package sched

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// ErrNoJob means that the job was never submitted, or has been garbage-collected.
var ErrNoJob = errors.New("no such job")

func (s *Scheduler) findJob(id string) (*jobState, error) {
	if j := s.jobs[id]; j != nil {
		return j, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNoJob, id)
}

// Submit returns the change that makes a job, or none if the job exists. The caller must store it as a batch of its own,
// and likewise the changes from FinishUpload, Cancel, Retry and CollectGarbage.
func (s *Scheduler) Submit(id string, spec *model.Spec, now int64) []model.Change {
	if s.jobs[id] != nil {
		return nil
	}
	record := model.Record{Table: model.Jobs, Value: &model.Job{
		Id: id, Spec: spec, State: model.State_STATE_RUNNING, Revision: 1, SubmittedAt: now,
		DeletedAttempts: make([]int64, len(spec.Stages)), AwaitsUpload: spec.Policy.GetUpload(),
	}}
	return []model.Change{{Verb: "submit", If: []model.Compare{{Key: record.Key()}}, Put: []model.Record{record}}}
}

// FinishUpload returns the change that lets a job's tasks be claimed, or none unless that revision awaits its input.
func (s *Scheduler) FinishUpload(id string, revision int32) []model.Change {
	j := s.jobs[id]
	if !j.isRunning() || !j.AwaitsUpload || j.Revision != revision {
		return nil
	}
	change := model.Change{Verb: "uploaded"}
	j.editRecord(&change).AwaitsUpload = false
	return []model.Change{change}
}

// Cancel returns the change that stops a job, or none if it has ended or is sealed.
func (s *Scheduler) Cancel(request *model.CancelRequest, now int64) []model.Change {
	if j := s.jobs[request.Job]; j.isRunning() && !j.Sealed {
		change := j.end(model.State_STATE_CANCELLED, now)
		change.Put[0].Value.(*model.Job).Summary.InterruptedAt = request.InterruptedAt
		j.recordCancelled(&change, nil, s.batchBytes/2)
		return []model.Change{change}
	}
	return nil
}

// CollectGarbage returns the batches that delete the oldest job that ended more than model.Retention ago.
// If space is short and there is none, they delete the task records of the oldest job that succeeded.
func (s *Scheduler) CollectGarbage(now int64, spaceIsShort bool) [][]model.Change {
	var oldestSucceeded *jobState
	for _, id := range s.jobIDs {
		j := s.jobs[id]
		switch {
		case j.isRunning():
		case now-j.Summary.EndedAt > int64(model.Retention):
			return append(j.purge(), []model.Change{{Verb: "collect", Delete: []model.Key{j.unchanged().Key}}})
		case oldestSucceeded == nil && spaceIsShort && j.State == model.State_STATE_SUCCEEDED && !j.Purged:
			oldestSucceeded = j
		}
	}
	if oldestSucceeded != nil {
		return oldestSucceeded.purge()
	}
	return nil
}

// purge returns the batches that delete the job's task records. The leader may stop between any two. So a job that could
// be retried is set Purged first, and no retry finds half of its records. One that succeeded is set Purged last, and
// CollectGarbage chooses it again until then.
func (j *jobState) purge() (batches [][]model.Change) {
	for _, table := range []model.Table{model.Done, model.Failures} {
		for keys := range j.KeyRanges(table) {
			batches = append(batches, []model.Change{{Verb: "purge", Clear: []model.KeyRange{keys}}})
		}
	}
	setPurged := []model.Change{{Verb: "purge"}}
	j.editRecord(&setPurged[0]).Purged = true
	if j.State == model.State_STATE_SUCCEEDED {
		return append(batches, setPurged)
	}
	return slices.Insert(batches, 0, setPurged)
}

// editRecord adds a copy of the job's record to the change, and returns the copy for the caller to edit.
func (j *jobState) editRecord(change *model.Change) *model.Job {
	record := proto.CloneOf(j.Job)
	change.If = append(change.If, j.unchanged())
	change.Put = append(change.Put, model.Record{Table: model.Jobs, Value: record})
	return record
}

// dropClaims deletes the claims of the stages in [from, to). The record keeps count of their attempts.
func (j *jobState) dropClaims(change *model.Change, record *model.Job, from, to int) {
	if from < to {
		change.Clear = append(change.Clear, j.keyRange(model.Claims, from, to))
	}
	for _, st := range j.stages[from:to] {
		record.DeletedAttempts[st.index] += int64(st.claims.Len())
	}
}

// dropWinners deletes the winners of the stages in [from, to). The record keeps count of their attempts.
func (j *jobState) dropWinners(change *model.Change, record *model.Job, from, to int) {
	change.Clear = append(change.Clear, j.keyRange(model.Done, from, to))
	for _, st := range j.stages[from:to] {
		record.DeletedAttempts[st.index] += int64(st.winners)
	}
}

// end returns the change that ends the job, deletes its claims, and keeps its last status in its record.
func (j *jobState) end(state model.State, now int64) model.Change {
	change := model.Change{Verb: "end"}
	record := j.editRecord(&change)
	j.dropClaims(&change, record, 0, len(j.stages))
	record.State = state
	record.Summary = j.status(false)
	record.TaskBytes = j.taskBytes()
	record.Summary.State, record.Summary.EndedAt = state, now
	return change
}
