package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/logs"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// LogLine returns one line of `sheaf logs -f`. A task's own lines follow a bar, and Sheaf's follow a colon, so that
// no task can pass its text off as Sheaf's.
func (p *Printer) LogLine(status *model.Status, e logs.Event) string {
	text := " | " + e.Line
	switch {
	case e.Ended != nil:
		cause := strings.Join(lines(p.relative(e.Ended.Problem.Message)), " ")
		text = fmt.Sprintf(": attempt %s %s: %s", e.Claim.Attempt, StateOf(e.Ended), cause)
	case e.JobLimit:
		text = fmt.Sprintf(": skipped %s, since the job has written too much to stderr for all to be kept", Count(e.Skipped, "byte"))
	case e.Skipped > 0:
		text = fmt.Sprintf(": skipped %s, since it wrote more between two reads than the %d KiB that are kept",
			Count(e.Skipped, "byte"), model.MaxStderr>>10)
	}
	return terminal.Escape(attemptLabel(status, e.Claim) + text)
}

// LogEnd says why `sheaf logs -f` has ended. job is the id or output to give to other commands.
func (p *Printer) LogEnd(status *model.Status, job string) {
	switch {
	case status.Interrupted:
		p.Hintf("Job %s was interrupted. Resume it with `sheaf retry %s`.", status.Id, p.Argument(job))
	case status.State == model.State_STATE_FAILED:
		p.Hintf("Job %s failed. See why with `sheaf status %s`.", status.Id, p.Argument(job))
	case status.State == model.State_STATE_CANCELLED:
		p.Linef("Job %s was cancelled.", status.Id)
	default:
		p.Linef("Job %s succeeded after %s.", status.Id, took(status, time.Now()))
	}
}
