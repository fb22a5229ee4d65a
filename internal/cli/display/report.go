package display

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Summary says what a job that succeeded has made. An empty output is stdout.
func (p *Printer) Summary(status *model.Status, output string, took time.Duration) {
	var parts *model.StageStatus
	for _, stage := range status.Stages {
		if stage.Kind.MapsOrReduces() {
			parts = stage
		}
	}
	unit := "line"
	if status.Format != "" {
		unit = "row"
	}
	made := fmt.Sprintf("%s (%s)", Count(parts.GetStats().GetRecordsOut(), unit), size(parts.GetStats().GetBytesOut()))
	if output != "" {
		made += fmt.Sprintf(" to %s, in %s", p.relative(output), Count(parts.GetTasks()-parts.GetOmittedParts(), "part"))
	}
	if files := status.Files; output != "" && files.GetCount() > 0 {
		if parts.GetStats().GetRecordsOut() == 0 {
			made = fmt.Sprintf("%s to %s", countFiles(files), p.relative(output))
		} else {
			made += ", and " + countFiles(files)
		}
	}
	if len(status.Results) > 0 {
		made = p.results(status, output)
	}
	p.Linef("Done in %s: wrote %s", duration(took), made)
	p.reused(status)
	if bad := status.BadRecords; bad != nil && bad.Count == 0 { // Any other count is a warning.
		p.Linef("Set aside 0 bad records.")
	}
	p.counters(status.Counters)
	if total := jobTaskTime(status); total >= minTimeForTable {
		p.timeTable(status, total/50) // Stages with less than 2% of the time are left out.
	}
	p.stragglers(status)
}

func (p *Printer) counters(counters map[string]int64) {
	t := p.table()
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		t.row("", name, humanize.Comma(counters[name]))
	}
	t.flush()
}

// Warnings writes what went wrong in a job without failing it.
// job is the id or output to give to `sheaf logs`, or "" if the job is not kept.
func (p *Printer) Warnings(status *model.Status, job string) {
	p.revisionNotes(status)
	p.skipped(status.Skipped)
	p.setAside(status, job != "" && !p.OutputIsTemporary)
	p.leftFiles(status.LeftFiles)
	p.unreadInput(status)
	if status.CountersDropped {
		p.Linef("Warning: some counters were dropped. A job keeps %d, with names of up to %d bytes.",
			model.MaxCounters, model.MaxCounterName)
	}
	var failed int64
	for _, stage := range status.Stages {
		failed += stage.Failed
	}
	if failed > 0 {
		p.Linef("Retried after %s.", Count(failed, "failed attempt"))
	}
	if sample := status.StderrSample; sample != nil {
		p.Linef("%s succeeded but wrote to stderr, such as %s:", Count(status.TasksWithStderr, "task"), TaskName(status, sample.Claim))
		p.block("  ", excerpt(sample.Stderr, 0, 3))
	}
	if job != "" && (failed > 0 || status.StderrSample != nil) {
		p.Hintf("See more with `sheaf logs %s`.", p.Argument(job))
	}
}

// revisionNotes says what became of the tasks that finished before the job, or Sheaf, was changed.
func (p *Printer) revisionNotes(status *model.Status) {
	if status.Migrated {
		p.Linef("An older version of Sheaf began this job, so the tasks that had finished by then were started again.")
	}
	if len(status.MixedStages) > 0 {
		p.Linef("The output mixes revisions: tasks of %s were kept from before a change.", series(status.MixedStages))
	}
}

// skipped lists the files that --skip-bad-files left out.
func (p *Printer) skipped(s *model.Skipped) {
	if s.GetCount() == 0 {
		return
	}
	p.Linef("Warning: skipped %s:", Count(s.Count, "bad file"))
	for _, file := range s.Files {
		p.Linef("  %s: %s", p.relative(file.Path), file.Reason)
	}
	p.andMore("  ", s.Count, len(s.Files))
}

// setAside counts the records that --max-bad-records left out. Only a job that is kept has a list of them.
func (p *Printer) setAside(status *model.Status, isKept bool) {
	bad := status.BadRecords
	if bad.GetCount() == 0 {
		return
	}
	p.Linef("Warning: set aside %s, such as:", Count(bad.Count, "bad record"))
	p.block("  ", p.relative(bad.Example))
	switch {
	case status.State != model.State_STATE_SUCCEEDED:
	case isKept:
		p.Linef("They are listed in %s/%s.", p.relative(status.Output), model.RejectedDir)
	default:
		p.Linef("To keep a list of them, run the job with -o.")
	}
}

// leftFiles lists the files that tasks wrote to their working directories.
func (p *Printer) leftFiles(left *model.LeftFiles) {
	if left.GetCount() == 0 {
		return
	}
	p.Linef("Warning: tasks left %s in their private directories, which were deleted:", Count(left.Count, "file"))
	for _, name := range left.Names {
		p.Linef("  %s", strings.ReplaceAll(name, "\n", `\n`))
	}
	if left.MoreNames {
		p.Linef("  and others")
	}
	p.Linef("To keep a file, write it under $SHEAF_OUTPUT_DIR, or Task.OutputDir in Go.")
}

// unreadInput warns of the mappers that succeeded without reading all that they were given.
func (p *Printer) unreadInput(status *model.Status) {
	warned := false
	for _, stage := range status.Stages {
		// A sample task runs the same mapper on some of the same input.
		if unread := stage.Unread; unread != nil && stage.Kind == model.Stage_KIND_MAP {
			p.Linef("Warning: the mapper left at least %s of its input unread, in %s of %s, such as %s/%d.", size(unread.Bytes),
				humanize.Comma(unread.Tasks), Count(stage.Tasks, stage.Name+" task"), stage.Name, unread.Example)
			warned = true
		}
	}
	if warned {
		p.Linef("A mapper runs once for each piece of the input, and gets that piece on stdin.")
	}
}
