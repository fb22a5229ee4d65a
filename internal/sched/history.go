package sched

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// These keep a job's record small, however often the job is retried.
const (
	maxPauses       = 20
	maxChangedNames = 8
	maxChangedName  = 120
)

// Resume returns the change that records the pause of an interrupted job, or none if it is recorded already.
// Such a job has not ended, so Retry has nothing to do for it but refuse a request for another spec.
func (s *Scheduler) Resume(request *model.RetryRequest, now int64) []model.Change {
	j := s.jobs[request.Job]
	if !j.isRunning() || j.Revision != request.Revision || !j.isNewInterruption(request) || !j.isAlready(request.Next) {
		return nil
	}
	change := model.Change{Verb: "resume"}
	addPause(j.editRecord(&change), j.status(false), request, request.InterruptedAt, now)
	return []model.Change{change}
}

func (j *jobState) isNewInterruption(request *model.RetryRequest) bool {
	return request.InterruptedAt > max(j.SubmittedAt, j.History.ResumedAt())
}

// addPause adds a pause to the record of a job that goes on. before is the job as it stopped.
func addPause(record *model.Job, before *model.Status, request *model.RetryRequest, stoppedAt, now int64) {
	pause := &model.Pause{StartedAt: min(stoppedAt, now), EndedAt: now, State: before.State}
	if request.InterruptedAt != 0 { // Its client may have cancelled it since, in order to change it.
		pause.State = model.State_STATE_RUNNING
	}
	for _, name := range request.Changed[:min(len(request.Changed), maxChangedNames)] {
		if len(name) > maxChangedName {
			name = strings.ToValidUTF8(name[:maxChangedName], "") + "..."
		}
		pause.Changed = append(pause.Changed, name)
	}
	pause.MoreChanged = int32(len(request.Changed) - len(pause.Changed))

	pauses := append(record.History.GetPauses(), pause)
	record.History = &model.History{
		Pauses: pauses[max(len(pauses)-maxPauses, 0):],
		Paused: record.History.GetPaused() + int64(pause.Length()),
	}
	for i, stage := range record.Spec.Stages {
		hadBegun := func(was *model.StageStatus) bool { return was.Name == stage.Name && was.Attempts > 0 }
		history := &model.StageHistory{Begun: slices.ContainsFunc(before.Stages, hadBegun)}
		if i < len(request.Kept) {
			history.Kept = request.Kept[i]
		}
		record.History.Stages = append(record.History.Stages, history)
	}
}
