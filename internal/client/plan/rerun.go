package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// Rerun says what to do about an earlier job on the same output.
type Rerun struct {
	// Overwrite lets the job replace a finished output.
	Overwrite bool
	// SkipIfDone does nothing if the same job has finished the output.
	SkipIfDone bool
	// Fresh reuses nothing of an earlier run.
	Fresh bool
	Keep  Keep
}

// MayWrite refuses a finished output that the user has not asked to replace.
func (r Rerun) MayWrite(output string, state storage.OutputState) error {
	// With SkipIfDone, Keep has a meaning here: it accepts a finished output that mixes revisions.
	if state.Finished && state.Owner == nil && r.Keep != (Keep{}) && !r.SkipIfDone {
		return fmt.Errorf("output %s is finished, and its job's tasks were deleted then, so --keep-through and --keep-finished "+
			"have nothing to keep; to run all of the job again, leave them out and add --overwrite", output)
	}
	if state.Finished && !r.Overwrite {
		return fmt.Errorf("output %s already exists, and is finished; add --overwrite to replace it", output)
	}
	if state.Partial && !r.Overwrite {
		return fmt.Errorf("output %s holds files of an earlier result, but no %s; add --overwrite to replace them", output, storage.SuccessName)
	}
	return nil
}

// checkOutput refuses an output that no job could take.
func (r Rerun) checkOutput(ctx context.Context, name string) error {
	output, err := outputs.At(name)
	if err != nil {
		return err
	}
	state, err := output.Inspect(ctx)
	if err != nil || state.Owner != nil || r.SkipIfDone {
		return err
	}
	return r.MayWrite(name, state)
}

// Keep names finished tasks that the user wants kept, though a change could have altered their results.
type Keep struct {
	// Through is the last of the stages to keep, or "".
	Through string
	// Finished keeps the finished tasks of the first stage that would otherwise start again, in each branch of the job.
	Finished bool
}

// check refuses a stage that the job does not have.
func (k Keep) check(spec *model.Spec) error {
	if names := stageNames(spec); k.Through != "" && k.throughIndex(spec) < 0 {
		return fmt.Errorf("--keep-through: the job has no stage %q, only %s", k.Through, strings.Join(names, ", "))
	}
	return nil
}

// throughIndex finds the stage by its name or, if it runs several functions, by that of one. It returns -1 for none.
func (k Keep) throughIndex(spec *model.Spec) int {
	names := stageNames(spec)
	if i := slices.Index(names, k.Through); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(name string) bool { return slices.Contains(strings.Split(name, "+"), k.Through) })
}

func stageNames(spec *model.Spec) (names []string) {
	for _, stage := range spec.Stages[:spec.CodeStages()] {
		names = append(names, stage.Name)
	}
	return names
}
