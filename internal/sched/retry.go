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
func (s *Scheduler) Retry(request *model.RetryRequest, now int64) ([]model.Change, error) {
	j, err := s.findJob(request.Job)
	if err != nil {
		return nil, err
	}
	next := request.Next
	same := j.isAlready(next)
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
	// The same job may still need other known results, or a stage whose reused files are gone may have to start again.
	if !same || next != nil && next.Alters(j.Spec) {
		if err := j.checkRevision(next); err != nil {
			return nil, err
		}
		j.applyRevision(&change, record, next)
	}
	stoppedAt := j.Summary.EndedAt
	if j.isNewInterruption(request) {
		stoppedAt = request.InterruptedAt
	}
	addPause(record, j.Summary, request, stoppedAt, now)
	record.Spec.Policy = cmp.Or(request.Policy, j.Spec.Policy)
	record.AwaitsUpload = record.Spec.Policy.GetUpload() && !j.Sealed // A sealed job reads no more input.
	if request.Policy != nil {
		if err := model.CheckJob(j.Id, record.Spec); err != nil {
			return nil, err
		}
	}
	return []model.Change{change}, nil
}

// isAlready reports whether a revision, which may be nil, would leave the job the same one.
func (j *jobState) isAlready(next *model.NextRevision) bool {
	return next == nil || j.Spec.SameJob(next.Spec) && slices.Equal(j.MixedStages, next.MixedStages)
}

// checkRevision checks that the kept records fit the new stages. Whether they are still right is for the client to judge.
func (j *jobState) checkRevision(next *model.NextRevision) error {
	if j.Sealed {
		return fmt.Errorf("job %s has begun to publish its output, and can no longer be changed", j.Id)
	}
	before, after := j.Spec.Stages, next.Spec.Stages
	common := int32(min(len(before), len(after)))
	if next.Keep < 0 || next.Keep > common || slices.ContainsFunc(next.KeepLater, func(i int32) bool { return i < 0 || i >= common }) {
		return fmt.Errorf("job %s cannot keep a stage that one of its specs lacks", j.Id)
	}
	for i, stage := range after {
		switch {
		case !next.Keeps(i):
		case !stage.HasTasksOf(before[i]):
			return fmt.Errorf("job %s cannot keep stage %s: its tasks are not the same", j.Id, stage.Name)
		case slices.ContainsFunc(stage.Reads, func(read int32) bool { return !next.Keeps(int(read)) }):
			return fmt.Errorf("job %s cannot keep stage %s: it reads one that starts again", j.Id, stage.Name)
		}
	}
	return nil
}

// applyRevision replaces the spec, and deletes what the stages that run again have done. A job that has ended has no claims.
func (j *jobState) applyRevision(change *model.Change, record *model.Job, next *model.NextRevision) {
	record.Spec, record.MixedStages = proto.CloneOf(next.Spec), next.MixedStages
	record.Spec.Output = j.Spec.Output
	record.TaskBytes = 0 // New code may have other counters.
	record.DeletedAttempts = make([]int64, len(record.Spec.Stages))
	for i := range min(len(j.Spec.Stages), len(record.Spec.Stages)) {
		if was := j.Summary.Stages[i]; next.Keeps(i) {
			record.DeletedAttempts[i] = j.DeletedAttempts[i]
		} else if was.Name == record.Spec.Stages[i].Name {
			record.DeletedAttempts[i] = was.Attempts
		}
	}
	// Each run of stages that are not kept is one range.
	from := 0
	for to := range len(j.Spec.Stages) + 1 {
		if to < len(j.Spec.Stages) && !next.Keeps(to) {
			continue
		}
		if from < to {
			change.Clear = append(change.Clear, j.keyRange(model.Done, from, to), j.keyRange(model.Failures, from, to))
		}
		from = to + 1
	}
}
