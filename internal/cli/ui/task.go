package ui

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var errNoTask = errors.New("the job has no such task")

// task answers with what `sheaf logs JOB TASK` prints.
func (d *Dashboard) task(ctx context.Context, r *http.Request) (any, error) {
	id := r.PathValue("job")
	stage, stageErr := strconv.ParseUint(r.PathValue("stage"), 10, 31)
	task, taskErr := strconv.ParseUint(r.PathValue("task"), 10, 31)
	if stageErr != nil || taskErr != nil || !client.ValidID(id) {
		return nil, errNoTask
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
		var outcome *model.Outcome
		for outcome, err = range job.Outcomes(ctx, claim.Stage, claim.Task, claim.Task+1) {
			if err == nil {
				p.Attempt(status, outcome)
			}
		}
		name := display.TaskName(status, claim)
		if outcome == nil {
			p.Linef("No attempt at %s has ended.", name)
		} else if status.State != model.State_STATE_SUCCEEDED && status.Stages[stage].Kind.MapsOrReduces() {
			p.Hintf("Run it here with `sheaf replay %s %s`.", id, name)
		}
	})
	return text, err
}
