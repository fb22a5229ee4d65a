package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Keep names results that the user vouches for, though a change could have altered them.
type Keep struct {
	// Through is the last of the stages to keep, or "".
	Through string
	// Finished keeps the finished tasks of the first stage that would otherwise start again.
	Finished bool
}

// Check refuses a stage that the job does not have.
func (k Keep) Check(spec *model.Spec) error {
	if names := stageNames(spec); k.Through != "" && !slices.Contains(names, k.Through) {
		return fmt.Errorf("--keep-through: the job has no stage %q, only %s", k.Through, strings.Join(names, ", "))
	}
	return nil
}

func stageNames(spec *model.Spec) (names []string) {
	for _, stage := range spec.Stages[:computing(spec)] {
		names = append(names, stage.Name)
	}
	return names
}

// extend returns how many stages the user wants kept, when so many are unchanged.
func (k Keep) extend(spec *model.Spec, unchanged int) int {
	n := max(unchanged, slices.Index(stageNames(spec), k.Through)+1)
	if k.Finished && spec.Stages[n].Kind == model.Stage_KIND_SAMPLE {
		n++ // To users it is a part of its map.
	}
	if k.Finished {
		n++
	}
	return min(n, computing(spec))
}

// A Diff is how a stopped job becomes the planned one.
type Diff struct {
	*model.NextRevision
	// From is the job as it stopped.
	From *model.Status
	// Changed names the flags and files that differ, and never their values.
	Changed []string
	// Incompatible names those for which less is kept than the user asked.
	Incompatible []string
}

// Revise decides what a stopped job on the same input keeps. read returns one of that job's blobs.
func (p *Planned) Revise(was *model.Spec, from *model.Status, keep Keep, read BlobReader) *Diff {
	now := p.Spec
	r := &Diff{NextRevision: &model.NextRevision{Spec: now}, From: from}
	r.Changed = slices.Concat(changedSettings(was, now), p.changedFiles(was, read))
	if len(r.Changed) == 0 && !p.SameCode(was) {
		r.Changed = []string{"what the commands use"}
	}
	unchanged, fitting := alike(was, now, basis), alike(was, now, layout)
	wanted := keep.extend(now, unchanged)
	if wanted > fitting && fitting < computing(was) && from.Stages[fitting].Done > 0 {
		r.Incompatible = changedSettings(layout(was, fitting), layout(now, fitting))
		// A new --key can alter what an unchanged reducer means for the layout.
		r.Incompatible = slices.DeleteFunc(r.Incompatible, func(name string) bool { return !slices.Contains(r.Changed, name) })
		if len(r.Incompatible) == 0 {
			r.Incompatible = []string{theSteps}
		}
	}
	r.Keep = int32(min(wanted, fitting))
	for i, stage := range from.Stages[:r.Keep] {
		if i >= unchanged && stage.Done > 0 || slices.Contains(from.MixedStages, stage.Name) {
			r.MixedStages = append(r.MixedStages, stage.Name)
		}
	}
	return r
}
