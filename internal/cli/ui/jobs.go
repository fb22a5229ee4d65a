package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// endedJobsShown bounds the list. Every running job is on it.
const endedJobsShown = 200

type jobView struct {
	ID, Name, Output, State, Priority, Waiting string
	SubmittedAt, Took                          float64
	InputFiles, InputBytes                     int64
	Stages                                     []stageView
}

type stageView struct {
	Name, Needs string
	// Computes is set for a map or a reduce.
	Computes    bool
	Tasks, Done int64
	Fraction    float64
}

func (d *Dashboard) jobs(ctx context.Context, _ *http.Request) (any, error) {
	all, err := d.Jobs.List(ctx)
	live, ended := []jobView{}, []jobView{}
	for _, status := range slices.Backward(all) {
		if status.State == model.State_STATE_RUNNING {
			live = append(live, d.viewJob(status))
		} else if len(ended) < endedJobsShown {
			ended = append(ended, d.viewJob(status))
		}
	}
	return map[string]any{"Jobs": append(live, ended...), "Total": len(all)}, err
}

// listed returns a job's entry in the list of jobs, or nil. It does not open the job.
func (d *Dashboard) listed(ctx context.Context, id string) (*model.Status, error) {
	all, err := d.Jobs.List(ctx)
	if i := slices.IndexFunc(all, func(s *model.Status) bool { return s.Id == id }); i >= 0 {
		return all[i], err
	}
	return nil, err
}

// isLive reports whether a process is running the job.
func isLive(s *model.Status) bool { return s.GetState() == model.State_STATE_RUNNING && !s.Interrupted }

func (d *Dashboard) viewJob(s *model.Status) jobView {
	output := display.OutputName(s, d.SpoolDir)
	v := jobView{
		ID: s.Id, Name: terminal.Escape(s.Name), Output: terminal.Escape(output), State: s.State.Label(), Waiting: terminal.Escape(s.Waiting),
		Priority: model.PriorityName(s.Priority), SubmittedAt: milliseconds(s.SubmittedAt), Took: milliseconds(int64(s.Took(time.Now()))),
		InputFiles: s.InputFiles, InputBytes: s.InputBytes, Stages: []stageView{},
	}
	switch {
	case s.Interrupted:
		v.State = "interrupted"
	case s.NotAnswering:
		v.State = "not answering"
	}
	for _, st := range s.Stages {
		v.Stages = append(v.Stages, viewStage(st))
	}
	return v
}

func viewStage(st *model.StageStatus) stageView {
	return stageView{
		Name: terminal.Escape(st.Name), Needs: viewResources(st.Needs), Computes: st.Kind.MapsOrReduces(),
		Tasks: st.Tasks, Done: st.Done, Fraction: st.Fraction,
	}
}

// viewResources has spaces, at which a line can wrap.
func viewResources(r *model.Resources) string {
	return terminal.Escape(strings.ReplaceAll(r.Rounded(), ",", ", "))
}
