package display

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxNamesShown keeps a shipped directory from filling the screen.
const maxNamesShown = 8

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
		old := from.Stages[i]
		if old.Done == old.Tasks {
			kept = append(kept, old.Name)
			continue
		}
		kept = append(kept, doneOf(old, " of ")+" "+old.Name+" tasks")
		runs = append(runs, count(old.Tasks-old.Done, old.Name+" task"))
	}
	if len(changed) > maxNamesShown {
		changed = append(slices.Clip(changed[:maxNamesShown-1]), fmt.Sprintf("%d more", len(changed)-maxNamesShown+1))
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

// NotShipped warns of the hidden files that the job's code reads, since those are not shipped.
func (p *Printer) NotShipped(hidden []string) {
	for _, name := range hidden {
		p.Linef("Warning: the job's code names %s, which is hidden, so tasks will not have it. To ship it, add --file %s.",
			name, p.Argument(name))
	}
}
