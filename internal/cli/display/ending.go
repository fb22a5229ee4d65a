package display

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An AttemptState says how an attempt ended.
type AttemptState string

// The states of an attempt that has ended. Their words are shown to users, and are in JSON.
const (
	Succeeded AttemptState = "succeeded"
	// Failed is the fault of the task's code or input, and counts against --max-attempts.
	Failed AttemptState = "failed"
	// Outrun was stopped because the task's other attempt finished first.
	Outrun AttemptState = "outrun"
	// Cancelled was stopped because its job was cancelled, or failed at another task.
	Cancelled AttemptState = "cancelled"
	// Stopped was preempted, or handed back by its worker. Nothing went wrong.
	Stopped AttemptState = "stopped"
	// Lost is any other end, such as that of a worker that died or a winner whose file is gone.
	Lost AttemptState = "lost"
)

// StateOf classifies an attempt. A nil outcome has succeeded.
func StateOf(o *model.Outcome) AttemptState {
	switch class := o.GetProblem().GetClass(); {
	case o.GetProblem() == nil && !o.GetLost():
		return Succeeded
	case o.TaskFailed():
		return Failed
	case class == model.Problem_CLASS_OUTRUN:
		return Outrun
	case class == model.Problem_CLASS_CANCELLED:
		return Cancelled
	case class == model.Problem_CLASS_ABANDONED:
		return Stopped
	}
	return Lost
}

// CauseOf says why an attempt did not win, or why its win no longer counts. It is "" for a winner.
func CauseOf(o *model.Outcome) string {
	if !o.GetLost() {
		return o.GetProblem().GetMessage()
	}
	switch o.Loss.GetCause() {
	case model.Loss_CAUSE_WORKER_DIED:
		return fmt.Sprintf("it finished, but its output was on the worker %s, which stopped answering", o.WorkerName)
	case model.Loss_CAUSE_WORKER_GONE:
		return fmt.Sprintf("it finished, but its output was on the worker %s, which is no longer in the cluster", o.WorkerName)
	case model.Loss_CAUSE_UNREACHABLE:
		return fmt.Sprintf("it finished, but its output was on the worker %s, which another could not reach", o.WorkerName)
	case model.Loss_CAUSE_UNREADABLE:
		return "it finished, but its output was missing or damaged when it was needed"
	}
	return "it finished, but its output was lost"
}

// LostAt is when the leader gave up on an attempt's worker or on a winner's output, in Unix nanoseconds, or else 0.
func LostAt(o *model.Outcome) int64 {
	if o.GetProblem().GetClass() == model.Problem_CLASS_WORKER_LOST {
		return o.EndedAt
	}
	return o.GetLoss().GetAt()
}

// loss writes what a lost attempt's problem does not say.
func (p *Printer) loss(o *model.Outcome) {
	if o.Lost {
		p.block("  cause    ", CauseOf(o))
	}
	if at := LostAt(o); at != 0 {
		p.block("  lost at  ", time.Unix(0, at).Format(time.DateTime))
	}
}
