// Package logs reads what a job's attempts have written to stderr: once (read.go), or as it comes (follow.go).
// That of an ended attempt is in the store. That of a running one is on its worker, which sends it while somebody asks.
package logs

import (
	"context"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// answerTimeout is how long Read waits for workers to send stderr, and answerPoll how often it looks meanwhile.
	answerTimeout = 3 * time.Second
	answerPoll    = 25 * time.Millisecond
)

// Read calls ended for each attempt that has ended, and then returns the others, in Running. One whose worker has not
// answered in time has no Progress.Stderr. If only is not nil, Read looks at just its task.
func Read(ctx context.Context, job *client.Handle, only *model.Claim, ended func(*model.Status, *model.Outcome)) (*model.WatchResponse, error) {
	// The running ones are read first, so that one which ends meanwhile is not missed.
	reply, err := readRunning(ctx, job, only)
	if err != nil {
		return nil, err
	}
	running := map[string]bool{}
	for _, r := range reply.Running {
		running[r.Claim.Attempt] = true
	}
	err = eachEnded(ctx, job, reply.Status, only, func(o *model.Outcome) {
		if running[o.Claim.Attempt] {
			delete(running, o.Claim.Attempt)
			reply.RunningCount--
		}
		ended(reply.Status, o)
	})
	reply.Running = slices.DeleteFunc(reply.Running, func(r *model.Running) bool { return !running[r.Claim.Attempt] })
	return reply, err
}

// readRunning waits for the stderr of the attempts that run now. It leaves out those that start while it waits, or a
// job of short tasks would keep it waiting.
func readRunning(ctx context.Context, job *client.Handle, only *model.Claim) (*model.WatchResponse, error) {
	request := &model.WatchRequest{WithStderr: true, OnlyTask: only}
	reply, err := job.Watch(ctx, request)
	awaited := map[string]bool{}
	for _, r := range reply.GetRunning() {
		awaited[r.Claim.Attempt] = true
	}
	request.WaitMs = int32(answerPoll.Milliseconds())
	deadline := time.Now().Add(answerTimeout)
	for err == nil && slices.ContainsFunc(reply.Running, lacksStderr) && time.Now().Before(deadline) {
		if reply, err = job.Watch(ctx, request); err == nil {
			listed := len(reply.Running)
			reply.Running = slices.DeleteFunc(reply.Running, func(r *model.Running) bool { return !awaited[r.Claim.Attempt] })
			reply.RunningCount -= int64(listed - len(reply.Running))
		}
	}
	return reply, err
}

func lacksStderr(r *model.Running) bool { return r.Progress.GetStderr() == nil }

// eachEnded reads the store's outcomes, by stage, task and attempt.
func eachEnded(ctx context.Context, job *client.Handle, status *model.Status, only *model.Claim, use func(*model.Outcome)) error {
	for i, stage := range status.Stages {
		from, to := int32(0), int32(stage.Tasks)
		if only != nil {
			from, to = only.Task, min(only.Task+1, to)
		}
		if only != nil && only.Stage != int32(i) {
			continue
		}
		for outcome, err := range job.Outcomes(ctx, int32(i), from, to) {
			if err != nil {
				return err
			}
			use(outcome)
		}
	}
	return nil
}
