package ui

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// endedJobsShown bounds the list. Every running job is on it.
const endedJobsShown = 200

// Times are in milliseconds. Texts are escaped as for a terminal, so that no control character hides or reorders them.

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
		Name: terminal.Escape(st.Name), Needs: terminal.Escape(st.Needs.Rounded()), Computes: st.Kind.MapsOrReduces(),
		Tasks: st.Tasks, Done: st.Done, Fraction: st.Fraction,
	}
}

// viewCounters gives values as text, since JavaScript's numbers would round them.
func viewCounters(s *model.Status) [][2]string {
	counters := [][2]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
		counters = append(counters, [2]string{terminal.Escape(name), humanize.Comma(s.Counters[name])})
	}
	return counters
}
