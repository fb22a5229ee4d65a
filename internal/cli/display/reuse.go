package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// maxNamesShown keeps a shipped directory from filling the screen.
const maxNamesShown = 8

func someNames(names []string) string {
	if len(names) > maxNamesShown {
		names = append(slices.Clip(names[:maxNamesShown-1]), fmt.Sprintf("%d more", len(names)-maxNamesShown+1))
	}
	return series(names)
}

func shareOf(part, all int64) string { return humanize.Comma(part) + " of " + humanize.Comma(all) }

// Resumed says which of a job's tasks need not run again. Without a report, those are its winners.
func (p *Printer) Resumed(status *model.Status, report *reuse.Report) {
	var kept []string
	for i, done := range report.Kept(status) {
		stage := status.Stages[i]
		if done > 0 {
			kept = append(kept, shareOf(done, stage.Tasks)+" "+english.PluralWord(int(stage.Tasks), stage.Name+" task", ""))
		}
	}
	if len(kept) == 0 {
		p.Linef("Resuming job %s: no task had finished.", status.Id)
		return
	}
	p.Linef("Resuming job %s: keeping %s.", status.Id, series(kept))
}

// Reuse says what has changed since an earlier run, and what is reused of that.
func (p *Printer) Reuse(r *reuse.Report) {
	if r.Revision != nil {
		p.revision(r)
		return
	}
	if r.First {
		p.Linef("  nothing to reuse: no earlier --incremental run is kept with the output")
		return
	}
	reasons := []string{}
	if len(r.Changed) > 0 {
		reasons = append(reasons, someNames(r.Changed)+" changed")
	}
	if r.Resized != nil {
		reasons = append(reasons, resized(r.Resized))
	}
	why := strings.Join(reasons, "; ")
	switch {
	case why != "" && !r.ReusesAny():
		p.Linef("  all again: %s", why)
	case why != "" && !r.Files.AnyDiffer():
		p.Linef("  %s: %s", stagesAgain(r.Stages), why)
	case why != "":
		p.Linef("  %s", files(r.Files))
		p.Linef("  %s: %s", stagesAgain(r.Stages), why)
	default:
		p.Linef("  %s", files(r.Files))
	}
	p.damaged(r.Damaged)
}

func (p *Printer) damaged(n int64) {
	if n > 0 {
		p.Linef("  %s of the output %s changed or removed", Count(n, "file"), english.PluralWord(int(n), "was", "were"))
	}
}

// files is as in "30 files reused, 1 new".
func files(f reuse.Files) string {
	text := Count(f.Reused, "file") + " reused"
	add := func(n int64, what string) {
		if n > 0 {
			text += ", " + humanize.Comma(n) + " " + what
		}
	}
	add(f.New, "new")
	add(f.Changed, "changed")
	add(f.Removed, "removed")
	add(f.Neighbours, "run again with a changed neighbour")
	add(f.Again, "run again")
	return text
}

// stagesAgain is as in "maps reused; reduce again". It leaves out the stages whose fate depends on what those before them write.
func stagesAgain(stages []reuse.Stage) string {
	var reused, again, clauses []string
	for _, stage := range stages {
		name := stage.Name
		if name == "map" {
			name = "maps"
		}
		if stage.Reused == stage.Tasks {
			reused = append(reused, name)
		} else if stage.Reused+stage.Undecided < stage.Tasks {
			again = append(again, name)
		}
	}
	if len(reused) > 0 {
		clauses = append(clauses, someNames(reused)+" reused")
	}
	if len(again) > 0 {
		clauses = append(clauses, someNames(again)+" again")
	}
	return strings.Join(clauses, "; ")
}

func resized(t *reuse.Threshold) string {
	how := "shrunk below"
	if t.Grown {
		how = "grown past"
	}
	if t.Files > 0 {
		return fmt.Sprintf("the input has %s %s, so its splits are new", how, Count(t.Files, "file"))
	}
	return fmt.Sprintf("the input has %s %s, so its splits and reducers are new", how, size(t.Bytes))
}

// revision says what has changed since a job stopped, which tasks are kept, and which run.
func (p *Printer) revision(r *reuse.Report) {
	kept, runs := keptAndRun(r.Stages)
	p.Linef("Going on with job %s:", r.Revision.From.Id)
	p.Linef("  changed  %s", someNames(r.Changed))
	p.Linef("  keeps    %s", kept)
	p.Linef("  runs     %s", runs)
	if r.Resized != nil {
		p.Linef("  %s", resized(r.Resized))
	}
	p.damaged(r.Damaged)
}

// NotKept says why a stage starts again though the user asked to keep it.
func (p *Printer) NotKept(stage string, obstacles []string) {
	if len(obstacles) > 0 {
		p.Linef("Warning: the finished %s tasks cannot be kept: after the change of %s, their files would not fit.",
			stage, series(obstacles))
	}
}

// NothingNew says that an incremental job would leave its output as it is.
func (p *Printer) NothingNew(r *reuse.Report, output string) {
	p.Linef("Nothing to do: %s is up to date, with %s.", p.Argument(output), files(r.Files))
}

// reused says how many tasks did not run, and how much an incremental job keeps for its next run.
func (p *Printer) reused(status *model.Status) {
	var reused, tasks int64
	for _, stage := range status.Stages {
		if stage.Kind.RunsCode() {
			reused, tasks = reused+stage.Reused, tasks+stage.Tasks
		}
	}
	switch {
	case !status.Incremental:
	case status.KeptBytes > 0:
		p.Linef("Reused %s of %s, and kept %s for the next run.", humanize.Comma(reused), Count(tasks, "task"), size(status.KeptBytes))
	default:
		p.Linef("Reused %s of %s.", humanize.Comma(reused), Count(tasks, "task"))
	}
	if status.KeptNothing {
		p.Linef("Warning: nothing is kept for the next run, since the output's %v.", storage.ErrNotKept)
	}
}
