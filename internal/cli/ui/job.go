package ui

import (
	"context"
	"errors"
	"net/http"
	"slices"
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
	report := d.render(func(p *display.Printer) {
		if t.status.State == model.State_STATE_FAILED {
			p.Failure(t.status, id)
		} else {
			p.Warnings(t.status, id)
		}
	})
	return map[string]any{"Job": viewJob(t.status), "Counters": viewCounters(t.status), "Report": report, "Timeline": t.view(since)}, nil
}

// refresh updates a timeline. Nobody can resume a local job while its store is open here, so refresh keeps it open
// only briefly, and does not open it at all if the job is stopped and its entry in the list of jobs has not changed.
func (d *Dashboard) refresh(ctx context.Context, t *timeline) error {
	var listed *model.Status
	if d.Cluster == nil && !isLive(t.status) {
		all, err := d.Jobs.List(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(all, func(s *model.Status) bool { return s.Id == t.id }); i >= 0 {
			listed = all[i]
		}
		if t.upToDate(listed) {
			return nil
		}
	}
	job, err := d.Jobs.Find(ctx, t.id)
	if err != nil {
		return err
	}
	defer job.Close()
	t.listed = nil
	if err := t.read(ctx, job); err != nil {
		return err
	}
	t.listed = listed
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

// render returns what write prints, so that the page has the same text as the commands.
func (d *Dashboard) render(write func(*display.Printer)) string {
	var text strings.Builder
	p := display.New(&text)
	if d.Cluster != nil {
		p.OnCluster(d.ClusterFlag)
	}
	write(p)
	return text.String()
}
