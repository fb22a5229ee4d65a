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
	// maxRecordShown is how much of a line or a key is shown.
	maxRecordShown = 1000
	// maxEchoLine is how much of an unfinished line of stderr is buffered before it is shown.
	maxEchoLine = 64 << 10
)

// Echo returns a writer that shows a task's stderr a line at a time. Close shows an unfinished one.
func (p *Printer) Echo() io.WriteCloser { return &echo{p: p} }

type echo struct {
	p       *Printer
	partial []byte
}

func (e *echo) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		e.partial = append(e.partial, line...)
		if line[len(line)-1] == '\n' || len(e.partial) > maxEchoLine {
			e.Close()
		}
	}
	return len(text), nil
}

func (e *echo) Close() error {
	if len(e.partial) > 0 {
		e.p.Linef("%s", lines(string(e.partial))[0])
		e.partial = e.partial[:0]
	}
	return nil
}

// CurrentCode says what a replay runs in place of the shipped code.
func (p *Printer) CurrentCode(changed, missing []string) {
	shortList := func(names []string) string {
		if len(names) > maxNamesShown {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamesShown], ", "), len(names)-maxNamesShown)
		}
		return series(names)
	}
	p.Linef("Changed since the job shipped its code: %s.", shortList(changed))
	if len(missing) > 0 {
		p.Linef("Not found here, and so used as shipped: %s. Name a file with --file.", shortList(missing))
	}
}

// Replayed says that a replay succeeded. unit is what it wrote.
func (p *Printer) Replayed(task, unit string, o *model.Outcome, outputHidden bool) {
	stats := o.Result.GetStats()
	p.Linef("%s succeeded in %s: read %s, wrote %s.", task, duration(time.Duration(o.EndedAt-o.StartedAt)),
		Count(stats.GetRecordsIn(), "record"), Count(stats.GetRecordsOut(), unit))
	p.counters(o.Result.GetCounters())
	if outputHidden && stats.GetRecordsOut() > 0 {
		p.Linef("To see them, send stdout to a file or a pager.")
	}
}

// ReplayFailure says why a replay failed, and how to narrow that down. Its stderr has already been shown.
func (p *Printer) ReplayFailure(job, task, unit string, o *model.Outcome) {
	p.Linef("sheaf: %s failed", task)
	p.problem(o)
	p.Hintf("Find the %s that causes it with `sheaf replay %s %s --find`.", unit, p.Argument(job), task)
}

// Record writes a line or a row with its position, a whole file's name, or a key.
func (p *Printer) Record(unit string, s *model.RecordSummary) {
	text := string(s.Text[:min(len(s.Text), maxRecordShown)])
	if int64(len(text)) < s.Length {
		text += fmt.Sprintf("… (%s)", size(s.Length))
	}
	switch unit {
	case "file":
		p.Linef("%s", p.relative(s.File))
	case "key":
		p.Linef("key: %s", text)
	default:
		position := p.relative(s.File)
		if s.Line > 0 {
			position += fmt.Sprintf(":%d", s.Line)
		}
		if s.Row > 0 {
			position += fmt.Sprintf(", row %d", s.Row)
		}
		p.Linef("%s: %s", position, text)
	}
}

// Cause writes what ended a run on some of a task's input.
func (p *Printer) Cause(o *model.Outcome) {
	p.problem(&model.Outcome{Problem: &model.Problem{Message: o.Problem.GetMessage(), Command: o.Problem.GetCommand()}})
	p.stderrExcerpt(o)
}
