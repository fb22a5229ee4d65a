package ui

import (
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

type historyView struct {
	Paused float64
	Pauses []pauseView
	// Kept and Runs name the stages, as they were decided after the last pause.
	Kept, Runs string
}

type pauseView struct {
	Why, Changed      string
	StartedAt, Length float64
	// At is its place on the timeline.
	At float64
}

func viewHistory(status *model.Status) historyView {
	kept, runs := display.KeptAndRun(status)
	v := historyView{
		Paused: milliseconds(status.History.GetPaused()), Pauses: []pauseView{}, Kept: terminal.Escape(kept), Runs: terminal.Escape(runs),
	}
	for _, pause := range status.History.GetPauses() {
		v.Pauses = append(v.Pauses, pauseView{
			Why: pause.Label(), Changed: terminal.Escape(display.Changed(pause)),
			StartedAt: milliseconds(pause.StartedAt), Length: milliseconds(int64(pause.Length())),
			At: milliseconds(int64(status.TimeAt(pause.StartedAt))),
		})
	}
	return v
}
