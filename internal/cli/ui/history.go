package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

type historyView struct {
	Paused float64
	Pauses []pauseView
	// Kept and Runs say what was decided after the last pause: by step, or by stage in a job of one step.
	Kept, Runs string
}

type pauseView struct {
	Why, Changed      string
	StartedAt, Length float64
	// At is its place on the timeline.
	At float64
}

func viewHistory(status *model.Status, nodes []node) historyView {
	v := historyView{Paused: milliseconds(status.History.GetPaused()), Pauses: []pauseView{}}
	v.Kept, v.Runs = keptAndRun(status, nodes)
	for _, pause := range status.History.GetPauses() {
		v.Pauses = append(v.Pauses, pauseView{
			Why: pause.Label(), Changed: terminal.Escape(display.Changed(pause)),
			StartedAt: milliseconds(pause.StartedAt), Length: milliseconds(int64(pause.Length())),
			At: milliseconds(int64(status.TimeAt(pause.StartedAt))),
		})
	}
	return v
}

func keptAndRun(status *model.Status, nodes []node) (string, string) {
	steps := slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return n.Kind != "step" })
	if len(steps) < 2 {
		kept, runs := display.KeptAndRun(status)
		return terminal.Escape(kept), terminal.Escape(runs)
	}
	var kept, runs []string
	for _, step := range steps {
		var tasks, keptTasks int64
		for _, stage := range step.Stages {
			tasks += status.Stages[stage].Tasks
			keptTasks += status.History.Stage(stage).GetKept()
		}
		switch keptTasks {
		case 0:
			runs = append(runs, step.Name)
		case tasks:
			kept = append(kept, step.Name)
		default:
			kept = append(kept, partOf(step, keptTasks, tasks))
			runs = append(runs, partOf(step, tasks-keptTasks, tasks))
		}
	}
	return cmp.Or(english.WordSeries(kept, "and"), "nothing"), cmp.Or(english.WordSeries(runs, "and"), "nothing")
}

func partOf(step node, some, all int64) string {
	return fmt.Sprintf("%s (%s of %s)", step.Name, humanize.Comma(some), display.Count(all, "task"))
}
