package run

import (
	"fmt"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// usualBuffer is about the most that a worker can spare for each slot. A client cannot know which workers will come.
const usualBuffer = 4 << 30

// checkFit refuses a job whose needs cannot be met, and warns of a --memory that its tasks cannot have. A dry run only
// warns, since it may be a look at a job that is meant for other machines.
func (a Commands) checkFit(planned *plan.Planned, f *runFlags) error {
	check := a.CheckNeeds
	if f.sample > 0 {
		check = local.CheckNeeds
	}
	if warning := f.memoryWarning(planned.Spec, a.RunsHere() || f.sample > 0); warning != "" {
		planned.Warnings = append(planned.Warnings, warning)
	}
	err := check(planned.Spec, f.Offers.Value)
	if err != nil && f.dryRun {
		planned.Warnings = append(planned.Warnings, strings.ReplaceAll(err.Error(), "\n", " "))
		return nil
	}
	return err
}

func (f *runFlags) memoryWarning(spec *model.Spec, here bool) string {
	var most int64
	var why string
	for i, stage := range spec.Stages {
		limit, reason := f.bufferLimit(spec.NeedsOf(int32(i)), here)
		if stage.Kind.RunsCode() && limit > most {
			most, why = limit, reason
		}
	}
	if int64(f.memory.Size) <= most {
		return ""
	}
	return fmt.Sprintf("--memory %s reserves nothing: it only says when Sheaf's buffer spills, and %s. "+
		"To say how much memory a task needs, use --needs memory=SIZE.", model.RoundedSize(int64(f.memory.Size)), why)
}

// bufferLimit says how large a task's buffer can be, and why.
func (f *runFlags) bufferLimit(needs *model.Resources, here bool) (limit int64, why string) {
	switch {
	case needs.GetMemory() > 0:
		limit = needs.Memory / 2
		return limit, fmt.Sprintf("that happens at %s, half of the task's need", model.RoundedSize(limit))
	case here:
		limit = machine.BufferLimit(f.Offers.Value, f.LocalSlots(), nil)
		return limit, fmt.Sprintf("on this machine that happens at %s", model.RoundedSize(limit))
	}
	return usualBuffer, "each worker lowers it to what one slot can have"
}
