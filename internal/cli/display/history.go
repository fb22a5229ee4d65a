package display

import (
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// history adds a row for each of the job's pauses, and says what the job kept after the last.
func (t table) history(status *model.Status, now time.Time) {
	if status.History == nil {
		return
	}
	for _, pause := range status.History.Pauses {
		text := fmt.Sprintf("%s at %s, and went on %s later",
			pause.Label(), time.Unix(0, pause.StartedAt).Format(time.DateTime), duration(pause.Length()))
		if changed := Changed(pause); changed != "" {
			text += " with a change of " + changed
		}
		t.row("stopped", text)
	}
	kept, runs := KeptAndRun(status)
	t.row("went on", "keeping "+kept+"; running "+runs)
	t.row("time", took(status, now)+", not counting "+duration(time.Duration(status.History.Paused))+" stopped")
}

// Changed names what changed during a pause. It is "" if nothing did.
func Changed(pause *model.Pause) string {
	if len(pause.Changed) == 0 {
		return ""
	}
	names := slices.Clip(pause.Changed)
	if pause.MoreChanged > 0 {
		names = append(names, fmt.Sprintf("%d more", pause.MoreChanged))
	}
	return series(names)
}

// KeptAndRun names the tasks that a job kept when it last went on, and those that it had to run.
func KeptAndRun(status *model.Status) (kept, runs string) {
	var stages []reuse.Stage
	for i, stage := range status.Stages {
		if stage.Kind.RunsCode() {
			stages = append(stages, reuse.Stage{Name: stage.Name, Tasks: stage.Tasks, Reused: status.History.Stage(i).GetKept()})
		}
	}
	return keptAndRun(stages)
}

func keptAndRun(stages []reuse.Stage) (string, string) {
	var kept, runs []string
	for _, stage := range stages {
		switch stage.Reused {
		case 0:
			runs = append(runs, stage.Name)
		case stage.Tasks:
			kept = append(kept, stage.Name)
		default:
			kept = append(kept, shareOf(stage.Reused, stage.Tasks)+" "+stage.Name+" tasks")
			runs = append(runs, Count(stage.Tasks-stage.Reused, stage.Name+" task"))
		}
	}
	return series(kept), series(runs)
}
