package model

import (
	"errors"
	"fmt"
	"syscall"
)

// Error makes a Problem travel through code as an ordinary error.
func (p *Problem) Error() string { return p.Message }

// maxOtherLostSources keeps a report to some tens of kilobytes.
const maxOtherLostSources = 2000

// AddLostSource adds a winner whose file is lost, and reports whether there is room for more.
func (p *Problem) AddLostSource(c *Claim) bool {
	if p.LostSource == nil {
		p.LostSource = c
	} else if len(p.OtherLostSources) < maxOtherLostSources {
		p.OtherLostSources = append(p.OtherLostSources, &Claim{Stage: c.Stage, Task: c.Task, Attempt: c.Attempt})
	}
	return len(p.OtherLostSources) < maxOtherLostSources
}

// Problemf returns a problem of the given class.
func Problemf(class Problem_Class, format string, args ...any) *Problem {
	return &Problem{Class: class, Message: fmt.Sprintf(format, args...)}
}

// AsProblem classifies err. A Problem inside it keeps its class and gains the context that wraps it,
// a full disk makes the worker unfit, and anything else gets the given class.
func AsProblem(err error, otherwise Problem_Class) *Problem {
	if err == nil {
		return nil
	}
	p := &Problem{Class: otherwise}
	if inner, ok := errors.AsType[*Problem](err); ok {
		p = &Problem{
			Class: inner.Class, Command: inner.Command, Input: inner.Input, Stalled: inner.Stalled, OfEarlierStage: inner.OfEarlierStage,
			LostSource: inner.LostSource, OtherLostSources: inner.OtherLostSources, Unreachable: inner.Unreachable,
			DidNotStart: inner.DidNotStart,
		}
	} else if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		p.Class = Problem_CLASS_UNFIT
	}
	p.Message = err.Error()
	return p
}

// TaskFailed reports whether the task's code or input was at fault, and not a worker or its storage.
func (o *Outcome) TaskFailed() bool {
	class := o.GetProblem().GetClass()
	return class == Problem_CLASS_FAILED || class == Problem_CLASS_PERMANENT
}

// IsHarmless reports whether the attempt was only stopped, with nothing wrong with its task or its worker.
func (p *Problem) IsHarmless() bool {
	class := p.GetClass()
	return class == Problem_CLASS_ABANDONED || class == Problem_CLASS_OUTRUN || class == Problem_CLASS_CANCELLED
}
