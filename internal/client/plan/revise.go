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
	// Fresh keeps nothing of an unfinished job.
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
	// Finished keeps the finished tasks of the first stage that would otherwise start again.
	Finished bool
}

// check refuses a stage that the job does not have.
func (k Keep) check(spec *model.Spec) error {
	if names := stageNames(spec); k.Through != "" && !slices.Contains(names, k.Through) {
		return fmt.Errorf("--keep-through: the job has no stage %q, only %s", k.Through, strings.Join(names, ", "))
	}
	return nil
}

func stageNames(spec *model.Spec) (names []string) {
	for _, stage := range spec.Stages[:computeStages(spec)] {
		names = append(names, stage.Name)
	}
	return names
}

// extend returns how many stages the user wants kept, given how many are unchanged.
func (k Keep) extend(spec *model.Spec, unchanged int) int {
	n := max(unchanged, slices.Index(stageNames(spec), k.Through)+1)
	if k.Finished && spec.Stages[n].Kind == model.Stage_KIND_SAMPLE {
		n++ // To users it is a part of its map.
	}
	if k.Finished {
		n++
	}
	return min(n, computeStages(spec))
}

// A Diff says how the planned job differs from a stopped one, and what the next revision keeps of that.
type Diff struct {
	*model.NextRevision
	// From is the job as it stopped.
	From *model.Status
	// Changed names the flags and files that differ, and never their values.
	Changed []string
	// Incompatible names the changes that keep a stage from being kept, though the user asked for that.
	Incompatible []string
}

// Revise decides what a stopped job on the same input keeps. read returns one of that job's blobs.
func (p *Planned) Revise(was *model.Spec, from *model.Status, keep Keep, read BlobReader) *Diff {
	now := p.Spec
	d := &Diff{NextRevision: &model.NextRevision{Spec: now}, From: from}
	d.Changed = slices.Concat(changedSettings(was, now), p.changedFiles(was, read))
	if len(d.Changed) == 0 && !p.SameCode(was) {
		d.Changed = []string{"what the commands use"}
	}
	unchanged := commonPrefix(was, now, resultKey)
	compatible := commonPrefix(was, now, layoutKey)
	wanted := keep.extend(now, unchanged)
	if wanted > compatible && compatible < computeStages(was) && from.Stages[compatible].Done > 0 {
		d.Incompatible = changedSettings(layoutKey(was, compatible), layoutKey(now, compatible))
		// A new --key can alter what an unchanged reducer means for the layout.
		d.Incompatible = slices.DeleteFunc(d.Incompatible, func(name string) bool { return !slices.Contains(d.Changed, name) })
		if len(d.Incompatible) == 0 {
			d.Incompatible = []string{stepsChanged}
		}
	}
	d.Keep = int32(min(wanted, compatible))
	for i, stage := range from.Stages[:d.Keep] {
		if i >= unchanged && stage.Done > 0 || slices.Contains(from.MixedStages, stage.Name) {
			d.MixedStages = append(d.MixedStages, stage.Name)
		}
	}
	return d
}
