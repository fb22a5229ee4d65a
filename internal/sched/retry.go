package sched

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// ErrRevised means that another retry has already given the job other code or settings than the request wants.
var ErrRevised = errors.New("the job has gone on with other code or settings")

// Retry returns the change that runs a job again, if it failed or was cancelled at that revision.
// Once that is stored, the caller must pass the records of the job's tasks to Observe before it does anything else.
func (s *Scheduler) Retry(request *model.RetryRequest) ([]model.Change, error) {
	j, err := s.findJob(request.Job)
	if err != nil {
		return nil, err
	}
	next := request.Next
	same := next == nil || j.Spec.SameJob(next.Spec) && slices.Equal(j.MixedStages, next.MixedStages)
	retriable := !j.isRunning() && j.State != model.State_STATE_SUCCEEDED && j.Revision == request.Revision
	switch {
	case !retriable && !same:
		return nil, ErrRevised
	case !retriable:
		return nil, nil // The same retry has been done already, or the job needs none.
	case j.Purged:
		return nil, fmt.Errorf("job %s ended too long ago to go on with", j.Id)
	}
	change := model.Change{Verb: "retry"}
	record := j.editRecord(&change)
	record.State = model.State_STATE_RUNNING
	record.Summary = nil
	record.Revision++
	if !same {
		if err := j.checkRevision(next); err != nil {
			return nil, err
		}
		j.applyRevision(&change, record, next)
	}
	record.Spec.Policy = cmp.Or(request.Policy, j.Spec.Policy)
	return []model.Change{change}, nil
}

// checkRevision checks that the kept records fit the new stages. Whether they are still right is for the client to judge.
func (j *jobState) checkRevision(next *model.NextRevision) error {
	if j.Sealed {
		return fmt.Errorf("job %s has begun to publish its output, and can no longer be changed", j.Id)
	}
	sameTasks := func(a, b *model.Stage) bool {
		return a.Kind == b.Kind && a.Tasks == b.Tasks && a.WritesParts == b.WritesParts && slices.Equal(a.Reads, b.Reads)
	}
	keep := int(next.Keep)
	before, after := j.Spec.Stages, next.Spec.Stages
	if keep < 0 || keep > min(len(before), len(after)) || !slices.EqualFunc(before[:keep], after[:keep], sameTasks) {
		return fmt.Errorf("job %s cannot keep %d stages: their tasks are not the same", j.Id, keep)
	}
	return nil
}

// applyRevision replaces the spec, and deletes what the stages that run again have done. A job that has ended has no claims.
func (j *jobState) applyRevision(change *model.Change, record *model.Job, next *model.NextRevision) {
	record.Spec, record.MixedStages = proto.CloneOf(next.Spec), next.MixedStages
	record.Spec.Output = j.Spec.Output
	record.TaskBytes = 0 // New code may have other counters.
	record.DeletedAttempts = make([]int64, len(record.Spec.Stages))
	keep := copy(record.DeletedAttempts, j.DeletedAttempts[:next.Keep])
	for i := keep; i < min(len(j.Spec.Stages), len(record.Spec.Stages)); i++ {
		if was := j.Summary.Stages[i]; was.Name == record.Spec.Stages[i].Name {
			record.DeletedAttempts[i] = was.Attempts
		}
	}
	if keep < len(j.Spec.Stages) {
		change.Clear = []model.KeyRange{j.keyRange(model.Done, keep, len(j.Spec.Stages)), j.keyRange(model.Failures, keep, len(j.Spec.Stages))}
	}
}
