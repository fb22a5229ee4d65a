package display

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// mostChanges keeps a shipped directory from filling the screen.
const mostChanges = 8

// Revision says what has changed since a job stopped, which of its tasks are kept, and which stages run.
func (p *Printer) Revision(from *model.Status, next *model.NextRevision, changed []string) {
	var kept, runs []string
	for i, stage := range next.Spec.Stages {
		if stage.Kind == model.Stage_KIND_COMMIT {
			break
		}
		if i >= int(next.Keep) || from.Stages[i].Done == 0 {
			runs = append(runs, stage.Name)
			continue
		}
		was := from.Stages[i]
		if was.Done == was.Tasks {
			kept = append(kept, was.Name)
			continue
		}
		kept = append(kept, doneOf(was, " of ")+" "+was.Name+" tasks")
		runs = append(runs, count(was.Tasks-was.Done, was.Name+" task"))
	}
	if len(changed) > mostChanges {
		changed = append(slices.Clip(changed[:mostChanges-1]), fmt.Sprintf("%d more", len(changed)-mostChanges+1))
	}
	p.Linef("Going on with job %s:", from.Id)
	p.Linef("  changed  %s", series(changed))
	p.Linef("  keeps    %s", series(kept))
	p.Linef("  runs     %s", series(runs))
}

// NotKept says why a stage starts again though the user asked to keep it.
func (p *Printer) NotKept(from *model.Status, next *model.NextRevision, obstacles []string) {
	if len(obstacles) > 0 {
		p.Linef("Warning: the finished %s tasks cannot be kept: after the change of %s, their files would not fit.",
			from.Stages[next.Keep].Name, series(obstacles))
	}
}

// NotShipped names the hidden files that the job's code reads.
func (p *Printer) NotShipped(hidden []string) {
	for _, name := range hidden {
		p.Linef("Warning: the job's code names %s, which is hidden, so tasks will not have it. To ship it, add --file %s.",
			name, p.Argument(name))
	}
}

// history says what became of the tasks from before a change.
func (p *Printer) history(status *model.Status) {
	if status.Migrated {
		p.Linef("An older version of Sheaf began this job, so the tasks that had finished by then were started again.")
	}
	if len(status.MixedStages) > 0 {
		p.Linef("The output mixes revisions: tasks of %s were kept from before a change.", series(status.MixedStages))
	}
}

// advice ends the report of a task that failed through its code or input.
func (p *Printer) advice(status *model.Status, job string) {
	stage := status.Stages[status.Cause.Claim.GetStage()]
	if stage.Kind == model.Stage_KIND_COMMIT || stage.Kind == model.Stage_KIND_CLEANUP {
		p.Linef("After your fix, run the same command.")
		return
	}
	again := fmt.Sprintf("See it again with `sheaf replay %s %s`. After your fix, run the same command",
		p.Argument(job), TaskName(status, status.Cause.Claim))
	if stage.Done == 0 || p.cannotKeep {
		p.Hintf("%s.", again)
		return
	}
	p.Hintf("%s;", again)
	p.Linef("add --keep-finished if the %s %s still right.",
		count(stage.Done, "finished "+stage.Name+" task"), english.PluralWord(int(stage.Done), "is", "are"))
}

// CannotKeep says that the command has no --keep-finished.
func (p *Printer) CannotKeep() { p.cannotKeep = true }

// KeepThrough follows the failure of a Go job's task, if stages of that binary came before it.
func (p *Printer) KeepThrough(status *model.Status, spec *model.Spec) {
	failed := status.Cause.GetClaim().GetStage()
	if spec == nil || failed == 0 || !blamesCode(status.Cause) || spec.Stages[failed].Kind >= model.Stage_KIND_COMMIT {
		return
	}
	before, binary := spec.Stages[failed-1], spec.Steps[spec.Stages[failed].Step].Binary
	if binary != "" && binary == spec.Steps[before.Step].Binary && before.Kind != model.Stage_KIND_SAMPLE {
		p.Linef("A new binary changes every stage: add --keep-through %s if your fix leaves the stages up to it alone.", before.Name)
	}
}

func blamesCode(o *model.Outcome) bool { return Verdict(o) == "failed" }

func series(words []string) string {
	if len(words) == 0 {
		return "nothing"
	}
	return english.WordSeries(words, "and")
}
