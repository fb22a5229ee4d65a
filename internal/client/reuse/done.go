package reuse

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// Done returns the status of a run that reuses every task, if that would leave the output and its index as they are.
// Otherwise it returns nil.
func (r *Report) Done(output storage.OutputState) *model.Status {
	w := r.walker
	if w.Index == nil || !output.Finished || output.Owner != nil || !w.all((*task).isReused) {
		return nil
	}
	var all []*model.Outcome
	winners := make([][]*model.Outcome, len(w.tasks))
	var parts, listed int64
	for stage, tasks := range w.tasks {
		for n, t := range tasks {
			claim := &model.Claim{Job: w.Index.Job, Stage: int32(stage), Task: int32(n)}
			winners[stage] = append(winners[stage], &model.Outcome{Claim: claim, Result: t.known.Result})
			listed += t.known.Result.Files.GetCount()
			if t.known.Part != "" {
				parts++
			}
		}
		all = append(all, winners[stage]...)
	}
	manifest := storage.JobManifest(w.spec, all)
	// Every known file is intact, so if the numbers agree there is no other.
	if len(all) != len(w.Index.Tasks) || int64(len(manifest.Parts)) != parts || output.Files != parts+listed {
		return nil
	}
	for _, part := range manifest.Parts {
		if part.Name != w.tasks[part.Task.Stage][part.Task.Task].known.Part {
			return nil // The same files in another order.
		}
	}
	// The names passed this check when they were published, but the limit of bad records may be lower now.
	noNames := func(func(string, model.TaskID) bool) {}
	if w.spec.CheckWinners(winners, noNames) != nil {
		return nil
	}
	return w.statusOf(all)
}

// statusOf has the scheduler add the results up, as it would in a run.
func (w *walker) statusOf(winners []*model.Outcome) *model.Status {
	now := time.Now().UnixNano()
	job := &model.Job{
		Id: w.Index.Job, Spec: w.spec, State: model.State_STATE_RUNNING, Revision: 1, Sealed: true, SubmittedAt: now,
		DeletedAttempts: make([]int64, len(w.spec.Stages)),
	}
	scheduler := sched.New(0)
	scheduler.Observe(model.Entry{Record: model.Record{Value: job}})
	for _, winner := range winners {
		scheduler.Observe(model.Entry{Record: model.Record{Table: model.Done, Value: winner}})
	}
	status, _ := scheduler.Status(job.Id) // It has the job.
	status.State, status.EndedAt, status.Waiting = model.State_STATE_SUCCEEDED, now, ""
	for _, stage := range status.Stages {
		stage.Done, stage.Fraction, stage.Attempts = stage.Tasks, 1, 0
	}
	return status
}

// Restamped returns the index with fresh stamps, if any file had to be read to be trusted. It is nil if none had.
func (r *Report) Restamped() *model.Index {
	if !r.walker.known.restamped {
		return nil
	}
	return r.walker.Index
}
