package client

import (
	"context"
	"iter"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// An Action is what a command did to get its job.
type Action int

const (
	// Found is a job that is only looked at.
	Found Action = iota
	// Submitted is a new job.
	Submitted
	// Replaced is a new job that took the output from an unfinished one, which could not be revised.
	Replaced
	// Resumed is a job that had stopped, and goes on.
	Resumed
	// Attached is a job that something else runs.
	Attached
	// Revised is a job that had stopped, and goes on with other code, settings or input.
	Revised
	// Skipped is a job that had already succeeded, and left the output as this command would.
	Skipped
)

// slowReader is how long a reader of outcomes, such as a pager, may keep a job locked.
const slowReader = 500 * time.Millisecond

// A Handle gives access to one job. It must be closed.
type Handle struct {
	ID     string
	Action Action
	// Latest is the last status that the coordinator has given.
	Latest *model.Status
	// Planned is the spec that Start was given.
	Planned *model.Spec
	// Reuse is what the job was found to reuse. It is nil for a plain job that is new, or that goes on as it was.
	Reuse *reuse.Report
	// OldFormat says that a Resumed job has an older format, and so loses its finished tasks when it is migrated.
	OldFormat bool
	conn      Conn
}

// Close releases the job. If this process runs it, the job stops, and keeps its finished tasks.
func (j *Handle) Close() { j.conn.Release() }

// Status returns the job's status now.
func (j *Handle) Status(ctx context.Context) (*model.Status, error) {
	return Resend(ctx, j.conn.Timeouts().Call, func() (*model.Status, error) { return j.watch(ctx, 0) })
}

// watch makes one try.
func (j *Handle) watch(ctx context.Context, wait time.Duration) (*model.Status, error) {
	response, err := Try(ctx, j.conn, Service.Watch, &model.WatchRequest{Job: j.ID, WaitMs: int32(wait.Milliseconds())})
	if err != nil {
		return nil, err
	}
	j.Latest = response.Status
	return j.Latest, nil
}

// Running returns the job's status now, and the attempts that run, oldest first.
func (j *Handle) Running(ctx context.Context) (*model.Status, []*model.Running, error) {
	response, err := j.Watch(ctx, &model.WatchRequest{})
	return response.GetStatus(), response.GetRunning(), err
}

// Watch returns the job's status, and those of its running attempts that the request asks for.
func (j *Handle) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	request.Job = j.ID
	request.WithRunning = true
	return Call(ctx, j.conn, Service.Watch, request)
}

// Cancel stops the job and returns its status, which is unchanged if it has ended or is publishing its output.
func (j *Handle) Cancel(ctx context.Context) (*model.Status, error) {
	response, err := Call(ctx, j.conn, Service.Cancel, &model.CancelRequest{Job: j.ID})
	return response.GetStatus(), err
}

// Read returns the job's spec or a stage's winners, as a worker would ask for them.
func (j *Handle) Read(ctx context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	request.Job = j.ID
	return Call(ctx, j.conn, Service.ReadJob, request)
}

// Outcomes yields the ended attempts at a stage's tasks in the range [from, to).
func (j *Handle) Outcomes(ctx context.Context, stage, from, to int32) iter.Seq2[*model.Outcome, error] {
	return func(yield func(*model.Outcome, error) bool) {
		for next := from; next < to; {
			page, err := Call(ctx, j.conn, Service.ListOutcomes,
				&model.ListOutcomesRequest{Job: j.ID, Stage: stage, FromTask: next, ToTask: to})
			if err != nil {
				yield(nil, err)
				return
			}
			if !j.yieldPage(page.Outcomes, yield) {
				return
			}
			next = page.NextTask
		}
	}
}

func (j *Handle) yieldPage(page []*model.Outcome, yield func(*model.Outcome, error) bool) bool {
	if j.Action == Found {
		defer time.AfterFunc(slowReader, j.conn.Release).Stop()
	}
	for _, outcome := range page {
		if !yield(outcome, nil) {
			return false
		}
	}
	return true
}

func running(status *model.Status) bool { return status.GetState() == model.State_STATE_RUNNING }

func succeeded(status *model.Status) bool { return status.State == model.State_STATE_SUCCEEDED }

// committing reports whether a job has begun to publish its output. From then on its spec cannot change.
func committing(status *model.Status) bool {
	return !status.GetUnsealed() && commitStage(status).GetAttempts() > 0
}

func commitStage(status *model.Status) *model.StageStatus {
	for _, stage := range status.Stages {
		if stage.Kind == model.Stage_KIND_COMMIT {
			return stage
		}
	}
	return nil
}
