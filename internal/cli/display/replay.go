package display

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// longestRecord is how much of a line or a key is shown.
	longestRecord = 1000
	// longestEcho is how much of a line of stderr waits for its end.
	longestEcho = 64 << 10
)

// Echo returns a writer that shows a task's stderr a line at a time. Close shows an unfinished one.
func (p *Printer) Echo() io.WriteCloser { return &echo{p: p} }

type echo struct {
	p    *Printer
	held []byte
}

func (e *echo) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		e.held = append(e.held, line...)
		if line[len(line)-1] == '\n' || len(e.held) > longestEcho {
			e.Close()
		}
	}
	return len(text), nil
}

func (e *echo) Close() error {
	if len(e.held) > 0 {
		e.p.Linef("%s", lines(string(e.held))[0])
		e.held = e.held[:0]
	}
	return nil
}

// CurrentCode says what a replay runs in place of the shipped code.
func (p *Printer) CurrentCode(changed, missing []string) {
	some := func(names []string) string {
		if len(names) > mostChanges {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:mostChanges], ", "), len(names)-mostChanges)
		}
		return series(names)
	}
	p.Linef("Changed since the job shipped its code: %s.", some(changed))
	if len(missing) > 0 {
		p.Linef("Not found here, and so used as shipped: %s. Name a file with --file.", some(missing))
	}
}

// Replayed says that a replay succeeded.
func (p *Printer) Replayed(task string, o *model.Outcome, outputHidden bool) {
	stats := o.Result.GetStats()
	p.Linef("%s succeeded in %s: read %s, wrote %s.", task, duration(time.Duration(o.EndedAt-o.StartedAt)),
		count(stats.GetRecordsIn(), "record"), count(stats.GetRecordsOut(), "line"))
	p.counters(o.Result.GetCounters())
	if outputHidden && stats.GetRecordsOut() > 0 {
		p.Linef("To see them, send stdout to a file or a pager.")
	}
}

// ReplayFailure follows the stderr of a replay that failed.
func (p *Printer) ReplayFailure(job, task, unit string, o *model.Outcome) {
	p.Linef("sheaf: %s failed", task)
	p.problem(o)
	p.Hintf("Find the %s that causes it with `sheaf replay %s %s --find`.", unit, p.Argument(job), task)
}

// Record writes a line with its place, a whole file's name, or a key.
func (p *Printer) Record(unit string, s *model.RecordSummary) {
	text := string(s.Text[:min(len(s.Text), longestRecord)])
	if int64(len(text)) < s.Length {
		text += fmt.Sprintf("… (%s)", size(s.Length))
	}
	switch unit {
	case "file":
		p.Linef("%s", p.relative(s.File))
	case "key":
		p.Linef("key: %s", text)
	default:
		place := p.relative(s.File)
		if s.Line > 0 {
			place += fmt.Sprintf(":%d", s.Line)
		}
		p.Linef("%s: %s", place, text)
	}
}

// Cause writes what ended a run on some of a task's input.
func (p *Printer) Cause(o *model.Outcome) {
	p.problem(&model.Outcome{Problem: &model.Problem{Message: o.Problem.GetMessage(), Command: o.Problem.GetCommand()}})
	p.stderrOf(o)
}

func (p *Printer) stderrOf(o *model.Outcome) {
	if o.Stderr != "" {
		p.block("  stderr   ", excerpt(o.Stderr, 4, 10))
	}
}

// Sample says that a job is to run on only some of its input, which has so many files and bytes in all.
func (p *Printer) Sample(spec *model.Spec, files, bytes int64, output string) {
	line := fmt.Sprintf("This is only a sample: about %s of %s, from %d of %s.",
		size(spec.InputBytes), size(bytes), spec.InputFiles, count(files, "file"))
	if output != "" {
		line += fmt.Sprintf(" Nothing is written to %s.", output)
	}
	p.Linef("%s", line)
}

// SampleFailure is Failure for a job of which nothing is kept.
func (p *Printer) SampleFailure(status *model.Status) {
	cause := status.Cause
	if cause == nil {
		p.Linef("sheaf: the sample failed")
		return
	}
	p.Linef("sheaf: the sample failed: %s task %d %s", stageName(status, cause.Claim), cause.Claim.GetTask(), p.fate(cause.Problem, status.CauseCount))
	p.problem(cause)
	p.stderrOf(cause)
}
