package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Failure writes why a job failed, and what to do next. job is the id or output to give to other commands.
func (p *Printer) Failure(status *model.Status, job string) {
	p.failureHeadline("job", status)
	cause := status.Cause
	if cause == nil {
		return
	}
	if step := status.Stages[cause.Claim.GetStage()].Step; step != "" {
		p.block("  step     ", step)
	}
	p.problem(cause)
	p.stderrExcerpt(cause)
	if p.cluster && cause.Problem.GetClass() == model.Problem_CLASS_UNFIT {
		p.Linef("Workers must see the input and the output at the same paths as this machine, and have room on their disks.")
	}
	if status.LostOutput {
		p.Linef("Its files are not in its output: another job has replaced it, or they were removed or cannot be seen from here.")
		return
	}
	if StateOf(cause) == Failed {
		p.suggestSettingAside(status)
		p.suggestFix(status, job)
		return
	}
	p.Hintf("See every attempt with `sheaf logs %s %s`.", p.Argument(job), TaskName(status, cause.Claim))
	p.Linef("After your fix, run the same command; finished tasks are kept.")
}

// SampleFailure is Failure for the job of --sample. That job is not kept, so there is no command to suggest.
func (p *Printer) SampleFailure(status *model.Status) {
	p.failureHeadline("the sample", status)
	if status.Cause != nil {
		p.problem(status.Cause)
		p.stderrExcerpt(status.Cause)
		p.suggestSettingAside(status)
	}
}

func (p *Printer) failureHeadline(subject string, status *model.Status) {
	line := "sheaf: " + subject + " failed"
	if cause := status.Cause; cause != nil {
		line += fmt.Sprintf(": %s task %d %s",
			status.Stages[cause.Claim.GetStage()].Name, cause.Claim.GetTask(), p.whatHappened(cause.Problem, status.CauseCount))
	}
	p.Linef("%s", line)
}

// whatHappened describes the end of a task. It says "failed" only of attempts that count against --max-attempts.
func (p *Printer) whatHappened(problem *model.Problem, times int32) string {
	words := "failed"
	switch problem.GetClass() {
	case model.Problem_CLASS_UNFIT:
		if p.cluster {
			return "cannot run on any worker"
		}
		return "cannot run on this machine"
	case model.Problem_CLASS_WORKER_LOST:
		words = "lost its worker"
	case model.Problem_CLASS_INPUT_LOST:
		words = "lost its input"
	}
	if times > 1 {
		words += fmt.Sprintf(" %d times", times)
	}
	return words
}

// problem writes what ended an attempt, and what it was reading.
func (p *Printer) problem(o *model.Outcome) {
	message := p.relative(o.Problem.GetMessage())
	command := o.Problem.GetCommand()
	switch {
	case o.WorkerName == "":
	case o.Problem.GetClass() == model.Problem_CLASS_WORKER_LOST && strings.Contains(message, o.WorkerName):
	case command != "":
		message += ", on " + o.WorkerName
	case p.cluster: // The message may end in advice, which is not for that worker.
		message += " (on " + o.WorkerName + ")"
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

func (p *Printer) stderrExcerpt(o *model.Outcome) {
	if o.Stderr != "" {
		p.block("  stderr   ", excerpt(o.Stderr, 4, 10))
	}
}

// suggestSettingAside names the flag if a map has failed on its input, and the job does not have the flag already.
func (p *Printer) suggestSettingAside(status *model.Status) {
	kind := status.Stages[status.Cause.Claim.GetStage()].Kind
	maps := kind == model.Stage_KIND_MAP || kind == model.Stage_KIND_SAMPLE
	problem := status.Cause.Problem
	mayBeRecords := problem.GetInput() != "" && !problem.GetOverNeed() && !problem.GetDidNotStart()
	if maps && mayBeRecords && status.BadRecords == nil && !p.OmitKeepHint {
		p.Linef("If a few bad records are the cause, --max-bad-records N sets them aside.")
	}
}

// suggestFix ends the report of a task that failed through its code or input.
func (p *Printer) suggestFix(status *model.Status, job string) {
	stage := status.Stages[status.Cause.Claim.GetStage()]
	if !stage.Kind.RunsCode() || status.Cause.Problem.GetOfEarlierStage() || status.Cause.Problem.GetOverNeed() {
		p.Linef("After your fix, run the same command.")
		return
	}
	again := fmt.Sprintf("See it again with `sheaf replay %s %s`. After your fix, run the same command",
		p.Argument(job), TaskName(status, status.Cause.Claim))
	if stage.Done == 0 || p.OmitKeepHint {
		p.Hintf("%s.", again)
		return
	}
	p.Hintf("%s;", again)
	p.Linef("add --keep-finished if the %s %s still right.",
		Count(stage.Done, "finished "+stage.Name+" task"), english.PluralWord(int(stage.Done), "is", "are"))
}

// SuggestKeepThrough ends the failure report of a Go job's task, if the same binary ran the stage before it.
func (p *Printer) SuggestKeepThrough(status *model.Status, spec *model.Spec) {
	failed := status.Cause.GetClaim().GetStage()
	if spec == nil || failed == 0 || status.Cause.Problem.GetOfEarlierStage() || status.Cause.Problem.GetOverNeed() ||
		StateOf(status.Cause) != Failed || !spec.Stages[failed].Kind.RunsCode() {
		return
	}
	before := spec.Stages[failed-1]
	binary := spec.Steps[spec.Stages[failed].Step].Binary
	if binary != "" && binary == spec.Steps[before.Step].Binary && before.Kind != model.Stage_KIND_SAMPLE {
		p.Linef("A new binary changes every stage: add --keep-through %s if your fix leaves the stages up to it alone.", before.Name)
	}
}

// Attempt writes how an attempt ended, and the end of its stderr.
func (p *Printer) Attempt(status *model.Status, o *model.Outcome) {
	heading := fmt.Sprintf("%s, attempt %s: %s", TaskName(status, o.Claim), o.Claim.GetAttempt(), StateOf(o))
	if o.StartedAt != 0 && o.EndedAt != 0 {
		heading += " after " + duration(time.Duration(o.EndedAt-o.StartedAt))
	}
	p.Linef("%s", heading)
	if o.Problem != nil {
		p.problem(o)
	}
	p.loss(o)
	if o.Stderr != "" {
		p.block("  stderr   ", o.Stderr)
	}
}

// TaskName names a claim's task, as in "map/0".
func TaskName(status *model.Status, claim *model.Claim) string {
	return fmt.Sprintf("%s/%d", status.Stages[claim.GetStage()].Name, claim.GetTask())
}
