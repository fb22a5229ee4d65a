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
	for _, stage := range spec.Stages[:computeStages(spec)] {
		names = append(names, stage.Name)
	}
	return names
}

// extend returns the stages that the user wants kept, given those that are unchanged.
func (k Keep) extend(spec *model.Spec, unchanged stageSet) stageSet {
	sure := slices.Clone(unchanged)
	for i := range k.throughIndex(spec) + 1 {
		sure[i] = true
	}
	if !k.Finished {
		return sure
	}
	wanted := slices.Clone(sure)
	for i, stage := range spec.Stages[:len(sure)] {
		wanted[i] = wanted[i] || sure.hasAll(stage.Reads)
		if stage.Kind == model.Stage_KIND_SAMPLE {
			sure[i] = wanted[i] // To users it is a part of its map.
		}
	}
	return wanted
}

// A Diff says how the planned job differs from a stopped one, and what the next revision keeps of that.
type Diff struct {
	*model.NextRevision
	// From is the job as it stopped.
	From *model.Status
	// Changed names the flags and files that differ, and never their values.
	Changed []string
	// NotKept is the first stage that starts again though the user asked to keep it, and Incompatible names the changes to blame.
	NotKept      string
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
	unchanged := sameStages(was, now, resultKey)
	compatible := sameStages(was, now, layoutKey)
	for i, wanted := range keep.extend(now, unchanged) {
		switch {
		case !wanted || i >= computeStages(was):
		case compatible[i]:
			d.keep(i, !unchanged[i])
		case from.Stages[i].Done > 0 && d.NotKept == "":
			d.refuse(was, i)
		}
	}
	return d
}

// DropsTasks reports whether any finished task would run again.
func (d *Diff) DropsTasks() bool {
	for i, stage := range d.From.Stages {
		if stage.Done > 0 && !d.Keeps(i) {
			return true
		}
	}
	return false
}

// keep adds a stage, later than any so far, to those that are kept.
func (d *Diff) keep(index int, changed bool) {
	if index == int(d.Keep) {
		d.Keep++
	} else {
		d.KeepLater = append(d.KeepLater, int32(index))
	}
	if stage := d.From.Stages[index]; changed && stage.Done > 0 || slices.Contains(d.From.MixedStages, stage.Name) {
		d.MixedStages = append(d.MixedStages, stage.Name)
	}
}

// refuse says why a stage cannot be kept.
func (d *Diff) refuse(was *model.Spec, index int) {
	d.NotKept = d.From.Stages[index].Name
	label := ""
	if len(d.Spec.Steps) > 1 {
		label = ofStep(int(d.Spec.Stages[index].Step))
	}
	for _, name := range changedSettings(layoutKey(was, index), layoutKey(d.Spec, index)) {
		// A new --key can alter what an unchanged reducer means for the layout, so only what the user has changed counts.
		for _, spelling := range slices.Compact([]string{name, name + label}) {
			if slices.Contains(d.Changed, spelling) {
				d.Incompatible = append(d.Incompatible, spelling)
			}
		}
	}
	if len(d.Incompatible) == 0 {
		d.Incompatible = []string{stepsChanged}
	}
}
