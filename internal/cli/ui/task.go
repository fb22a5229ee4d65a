package ui

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/logs"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var errNoTask = errors.New("the job has no such task")

// A taskView is a task's log. Version is set if the log cannot change as long as that stays the same. The page sends
// it back as `unless`, and may then get only Unchanged.
type taskView struct {
	Text, Version string
	Unchanged     bool
}

// task answers with what `sheaf logs JOB TASK` prints.
func (d *Dashboard) task(ctx context.Context, r *http.Request) (any, error) {
	id := r.PathValue("job")
	stage, stageErr := strconv.ParseUint(r.PathValue("stage"), 10, 31)
	task, taskErr := strconv.ParseUint(r.PathValue("task"), 10, 31)
	if stageErr != nil || taskErr != nil || !client.ValidID(id) {
		return nil, errNoTask
	}
	version, err := d.stoppedVersion(ctx, id)
	if err != nil {
		return nil, err
	}
	if version != "" && version == r.FormValue("unless") {
		return taskView{Unchanged: true}, nil
	}
	job, err := d.Jobs.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	status := job.Latest
	claim := &model.Claim{Stage: int32(stage), Task: int32(task)}
	if int(stage) >= len(status.Stages) || int64(task) >= status.Stages[stage].Tasks {
		return nil, errNoTask
	}
	text := d.render(func(p *display.Printer) {
		hasEnded := false
		var reply *model.WatchResponse
		reply, err = logs.Read(ctx, job, claim, func(status *model.Status, outcome *model.Outcome) {
			hasEnded = true
			p.Attempt(status, outcome)
		})
		for _, running := range reply.GetRunning() {
			p.RunningAttempt(reply.Status, running, time.Now())
		}
		name := display.TaskName(status, claim)
		if !hasEnded && len(reply.GetRunning()) == 0 {
			p.Linef("No attempt at %s has started.", name)
		} else if hasEnded && status.Stages[stage].Kind.MapsOrReduces() && hasItsFiles(ctx, status) {
			p.Hintf("Run it here with `sheaf replay %s %s`.", id, name)
		}
	})
	return taskView{Text: text, Version: version}, err
}

// hasItsFiles reports whether a job's code and map output should still be in its output, for any user to replay.
func hasItsFiles(ctx context.Context, status *model.Status) bool {
	return status.State != model.State_STATE_SUCCEEDED && !client.LostOutput(ctx, status)
}

// stoppedVersion stands for the state of a local job that nothing runs, and is "" for any other job. Nobody can resume
// such a job while its store is open here, so a page must not have it opened every second.
func (d *Dashboard) stoppedVersion(ctx context.Context, id string) (string, error) {
	if d.Cluster != nil {
		return "", nil
	}
	listed, err := d.listed(ctx, id)
	if listed == nil || isLive(listed) {
		return "", err
	}
	listed.LostOutput = client.LostOutput(ctx, listed)
	entry, err := proto.MarshalOptions{Deterministic: true}.Marshal(listed)
	return fmt.Sprintf("%x", sha256.Sum256(entry)), err
}
