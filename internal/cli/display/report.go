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
	made := fmt.Sprintf("%s (%s)", count(parts.GetStats().GetRecordsOut(), "line"), size(parts.GetStats().GetBytesOut()))
	if output != "" {
		made += fmt.Sprintf(" to %s, in %s", p.relative(output), count(parts.GetTasks(), "part"))
	}
	p.Linef("Done in %s: wrote %s", duration(took), made)
	p.counters(status.Counters)
	if total := allTasksTime(status); total >= worthTimes {
		p.timeTable(status, total/50)
	}
	p.holdUps(status)
}

func (p *Printer) counters(counters map[string]int64) {
	t := p.table()
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		t.row("", name, humanize.Comma(counters[name]))
	}
	t.flush()
}

// Warnings writes what went amiss in a job without failing it. job is what `sheaf logs` knows it by, if it does.
func (p *Printer) Warnings(status *model.Status, job string) {
	p.history(status)
	p.skipped(status.Skipped)
	p.leftFiles(status.LeftFiles)
	if status.CountersDropped {
		p.Linef("Warning: some counters were dropped. A job keeps %d, with names of up to %d bytes.",
			model.MaxCounters, model.MaxCounterName)
	}
	var failed int64
	for _, stage := range status.Stages {
		failed += stage.Failed
	}
	if failed > 0 {
		p.Linef("Retried after %s.", count(failed, "failed attempt"))
	}
	if sample := status.StderrSample; sample != nil {
		p.Linef("%s succeeded but wrote to stderr, such as %s:", count(status.TasksWithStderr, "task"), TaskName(status, sample.Claim))
		p.block("  ", excerpt(sample.Stderr, 0, 3))
	}
	if job != "" && (failed > 0 || status.StderrSample != nil) {
		p.Hintf("See more with `sheaf logs %s`.", p.Argument(job))
	}
}

func (p *Printer) leftFiles(left *model.LeftFiles) {
	if left.GetCount() == 0 {
		return
	}
	p.Linef("Warning: tasks left %s in their private directories, which were deleted:", count(left.Count, "file"))
	for _, name := range left.Names {
		p.Linef("  %s", strings.ReplaceAll(name, "\n", `\n`))
	}
	if left.MoreNames {
		p.Linef("  and others")
	}
	p.Linef("To keep a file, write it to an absolute path, under a name that differs for each task.")
}

// Failure writes why a job failed, and what to do next. job is what `sheaf logs` knows it by.
func (p *Printer) Failure(status *model.Status, job string) {
	cause := status.Cause
	if cause == nil {
		p.Linef("sheaf: job failed")
		return
	}
	problem := cause.Problem
	p.Linef("sheaf: job failed: %s task %d %s", stageName(status, cause.Claim), cause.Claim.GetTask(), p.fate(problem, status.CauseCount))
	if step := status.Stages[cause.Claim.GetStage()].Step; step != "" {
		p.block("  step     ", step)
	}
	p.problem(cause)
	p.stderrOf(cause)
	if p.cluster && problem.GetClass() == model.Problem_CLASS_UNFIT {
		p.Linef("Workers must see the input and the output at the same paths as this machine, and have room on their disks.")
	}
	if blamesCode(cause) {
		p.advice(status, job)
		return
	}
	p.Hintf("See every attempt with `sheaf logs %s %s`.", p.Argument(job), TaskName(status, cause.Claim))
	p.Linef("After your fix, run the same command; finished tasks are kept.")
}

// fate says "failed" only of attempts that count against --max-attempts.
func (p *Printer) fate(problem *model.Problem, times int32) string {
	fate := "failed"
	switch problem.GetClass() {
	case model.Problem_CLASS_UNFIT:
		if p.cluster {
			return "cannot run on any worker"
		}
		return "cannot run on this machine"
	case model.Problem_CLASS_WORKER_LOST:
		fate = "lost its worker"
	case model.Problem_CLASS_INPUT_LOST:
		fate = "lost its input"
	}
	if times > 1 {
		fate += fmt.Sprintf(" %d times", times)
	}
	return fate
}

// problem writes what ended an attempt, and what it was reading.
func (p *Printer) problem(o *model.Outcome) {
	message, command := p.relative(o.Problem.GetMessage()), o.Problem.GetCommand()
	if o.WorkerName != "" && (command != "" || p.cluster) {
		message += ", on " + o.WorkerName
	}
	if command != "" {
		p.block("  command  ", fmt.Sprintf("%s  (%s)", strings.TrimSpace(command), message))
	} else {
		p.block("  cause    ", message)
	}
	if input := o.Problem.GetInput(); input != "" {
		p.block("  input    ", p.relative(input))
	}
}

// Attempt writes how an attempt ended, and the end of its stderr.
func (p *Printer) Attempt(status *model.Status, o *model.Outcome) {
	heading := fmt.Sprintf("%s, attempt %s: %s", TaskName(status, o.Claim), o.Claim.GetAttempt(), Verdict(o))
	if o.StartedAt != 0 && o.EndedAt != 0 {
		heading += " after " + duration(time.Duration(o.EndedAt-o.StartedAt))
	}
	p.Linef("%s", heading)
	if o.Problem != nil {
		p.problem(o)
	}
	if o.Stderr != "" {
		p.block("  stderr   ", o.Stderr)
	}
}

// Verdict is "succeeded", "failed", or "lost" for an attempt that does not count against its task.
func Verdict(o *model.Outcome) string {
	switch class := o.Problem.GetClass(); {
	case o.Problem == nil && !o.Lost:
		return "succeeded"
	case class == model.Problem_CLASS_FAILED || class == model.Problem_CLASS_PERMANENT:
		return "failed"
	}
	return "lost"
}

// TaskName names a claim's task, as in "map/0".
func TaskName(status *model.Status, claim *model.Claim) string {
	return fmt.Sprintf("%s/%d", stageName(status, claim), claim.GetTask())
}

func stageName(status *model.Status, claim *model.Claim) string {
	return status.Stages[claim.GetStage()].Name
}
