package ui

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var errNoTask = errors.New("the job has no such task")

// job answers with a job's status, and with what has changed on its timeline since a version.
func (d *Dashboard) job(ctx context.Context, r *http.Request) (any, error) {
	id := r.PathValue("job")
	if !client.ValidID(id) {
		return nil, client.ErrNoJob
	}
	since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64) // Without one, all is sent.
	t := d.timelines.of(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := d.refresh(ctx, t); err != nil {
		return nil, err
	}
	report := d.say(func(p *display.Printer) {
		if t.status.State == model.State_STATE_FAILED {
			p.Failure(t.status, id)
		} else {
			p.Warnings(t.status, id)
		}
	})
	return map[string]any{"Job": viewJob(t.status), "Counters": viewCounters(t.status), "Report": report, "Timeline": t.view(since)}, nil
}

// refresh holds the job for a moment at most, since nobody can resume a local job while its store is open here.
// If nothing runs it, and the listing shows no change, the store is not opened at all.
func (d *Dashboard) refresh(ctx context.Context, t *timeline) error {
	var listed *model.Status
	if d.Cluster == nil && !runs(t.status) {
		all, err := d.Jobs.List(ctx)
		if err != nil {
			return err
		}
		listed = find(all, t.id)
		if t.current(listed) {
			return nil
		}
	}
	job, err := d.Jobs.Find(ctx, t.id)
	if err != nil {
		return err
	}
	defer job.Close()
	t.listed = nil
	if err = t.read(ctx, job); err == nil {
		t.listed = listed
	}
	return err
}

func find(all []*model.Status, id string) *model.Status {
	for _, status := range all {
		if status.Id == id {
			return status
		}
	}
	return nil
}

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
	status, claim := job.Latest, &model.Claim{Stage: int32(stage), Task: int32(task)}
	if int(stage) >= len(status.Stages) || int64(task) >= status.Stages[stage].Tasks {
		return nil, errNoTask
	}
	text := d.say(func(p *display.Printer) {
		var outcome *model.Outcome
		for outcome, err = range job.Outcomes(ctx, claim.Stage, claim.Task, claim.Task+1) {
			if err == nil {
				p.Attempt(status, outcome)
			}
		}
		if name := display.TaskName(status, claim); outcome == nil {
			p.Linef("No attempt at %s has ended.", name)
		} else if status.State != model.State_STATE_SUCCEEDED && status.Stages[stage].Kind.MapsOrReduces() {
			p.Hintf("Run it here with `sheaf replay %s %s`.", id, name)
		}
	})
	return text, err
}

// say returns words as the commands print them.
func (d *Dashboard) say(words func(*display.Printer)) string {
	var text strings.Builder
	p := display.New(&text)
	if d.Cluster != nil {
		p.OnCluster(d.ClusterFlag)
	}
	words(p)
	return text.String()
}
