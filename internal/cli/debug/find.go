package debug

import (
	"context"
	"fmt"
	"os"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client/replay"
	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
)

// find is `sheaf replay --find`.
func (a Commands) find(ctx context.Context, task *replay.Task, f *replayFlags) error {
	if _, err := os.Lstat(string(f.saveInput)); err == nil { // Refuse now, and not after a long search.
		return fmt.Errorf("--save-input: %s: file exists", f.saveInput)
	}
	found, err := task.Find(ctx, func(records int64) {
		a.Stderr.Linef("%s fails here too. Searching its %s.", task.Name, display.Count(records, task.Unit()))
	})
	if err != nil {
		return err
	}
	if !f.json {
		a.explain(task, found)
	} else if err := app.PrintJSON(schema.NewFinding(task, found)); err != nil {
		return err
	}
	if err := a.saveInput(ctx, task, found.Range, string(f.saveInput)); err != nil {
		return err
	}
	if found.Verdict != culprit.Passes {
		return &app.Exit{Status: app.ExitFailed}
	}
	return nil
}

func (a Commands) explain(task *replay.Task, found *replay.Finding) {
	p := a.Stdout
	unit := task.Unit()
	switch found.Verdict {
	case culprit.Passes:
		if task.FailedBefore() {
			p.Linef("The failure does not repeat: %s succeeds here, on all of its %s.", task.Name, display.Count(found.Records, unit))
			p.Linef("Unless its code is now fixed, the cause is chance, or the machine or the moment at which it ran.")
		} else {
			p.Linef("There is nothing to find: %s succeeds here, on all of its %s.", task.Name, display.Count(found.Records, unit))
		}
		return
	case culprit.NoInput:
		p.Linef("No %s is to blame: %s fails in the same way with no input at all.", unit, task.Name)
	case culprit.Flaky:
		p.Linef("The failure does not repeat reliably: %s failed in %d of %d runs, and the same input gave both results.",
			task.Name, found.Failures, found.Runs)
	case culprit.Found:
		p.Linef("%s first fails at this %s, which is enough by itself (%d runs):", task.Name, unit, found.Runs)
		p.Record(unit, found.Last)
	case culprit.Several:
		p.Linef("The failure needs more than one %s. %s first fails once it has read this one (%d runs):", unit, task.Name, found.Runs)
		p.Record(unit, found.Last)
		p.Linef("The shortest stretch that fails has %s, and starts at:", display.Count(found.Range.To-found.Range.From, unit))
		p.Record(unit, found.First)
	}
	if found.Last != nil && task.ReadsEarlierStep() {
		p.Linef("That is in the output of %s, a task of an earlier step.", found.Last.File)
	}
	p.Cause(found.Failure)
}
