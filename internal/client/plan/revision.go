package plan

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Revision says which stages of a stopped job stay in place, with their winners. The tasks of any other are claimed
// again, and each then reuses a known result if there is one.
type Revision struct {
	*model.NextRevision
	// From is the job as it stopped.
	From *model.Status
	// NotKept is the first stage that starts again though the user asked to keep it, and Incompatible names the changes to blame.
	NotKept      string
	Incompatible []string

	was *model.Spec
	// unchanged holds the stages that no change of code or settings reaches, and wanted also those that the user vouches for.
	unchanged, wanted stageSet
}

// A stageSet says for each stage that runs code whether it is a member.
type stageSet []bool

func (s stageSet) hasAll(stages []int32) bool {
	return !slices.ContainsFunc(stages, func(stage int32) bool { return !s[stage] })
}

// NewRevision compares the code and settings of two specs. The caller then decides each stage in turn.
func NewRevision(was, now *model.Spec, from *model.Status, keep Keep) *Revision {
	r := &Revision{NextRevision: &model.NextRevision{Spec: now}, From: from, was: was, unchanged: make(stageSet, now.CodeStages())}
	for i := range min(was.CodeStages(), len(r.unchanged)) {
		r.unchanged[i] = r.unchanged.hasAll(now.Stages[i].Reads) && recipe.Same(was, now, i)
	}
	sure := slices.Clone(r.unchanged)
	for i := range keep.throughIndex(now) + 1 {
		sure[i] = true
	}
	r.wanted = slices.Clone(sure)
	if !keep.Finished {
		return r
	}
	for i, stage := range now.Stages[:len(sure)] {
		r.wanted[i] = r.wanted[i] || sure.hasAll(stage.Reads)
		if stage.Kind == model.Stage_KIND_SAMPLE {
			sure[i] = r.wanted[i] // To users it is a part of its map.
		}
	}
	return r
}

// MayStay reports whether a stage stays in place if its winners hold. The stages before it must have been decided.
func (r *Revision) MayStay(index int) bool {
	if !r.wanted[index] || index >= r.was.CodeStages() {
		return false
	}
	stage := r.Spec.Stages[index]
	readsNew := slices.ContainsFunc(stage.Reads, func(read int32) bool { return !r.Keeps(int(read)) })
	return !readsNew && stage.HasTasksOf(r.was.Stages[index]) && (r.unchanged[index] || recipe.Fits(r.was, r.Spec, index))
}

// AcceptsOlderCode reports whether the user has vouched, now or before, for winners that other code has made.
func (r *Revision) AcceptsOlderCode(index int) bool {
	return !r.unchanged[index] || r.isMixed(index)
}

func (r *Revision) isMixed(index int) bool {
	return slices.Contains(r.From.MixedStages, r.From.Stages[index].Name)
}

// Decide settles a stage, which is later than any so far.
func (r *Revision) Decide(index int, stays bool) {
	if index >= r.was.CodeStages() {
		return
	}
	old := r.From.Stages[index]
	vouched := r.wanted[index] && !r.unchanged[index] && old.Done > 0
	switch {
	case !stays:
		if vouched && r.NotKept == "" {
			r.NotKept, r.Incompatible = old.Name, recipe.Misfits(r.was, r.Spec, index)
		}
		return
	case index == int(r.Keep):
		r.Keep++
	default:
		r.KeepLater = append(r.KeepLater, int32(index))
	}
	if vouched || r.isMixed(index) {
		r.MixedStages = append(r.MixedStages, old.Name)
	}
}

// DropsWinners reports whether a stage that has any starts again.
func (r *Revision) DropsWinners() bool {
	for i, stage := range r.From.Stages {
		if stage.Done > 0 && !r.Keeps(i) {
			return true
		}
	}
	return false
}

// KeepsAll reports whether the job has the same code and settings, and all of its stages stay.
func (r *Revision) KeepsAll() bool {
	return len(r.Spec.Stages) == len(r.was.Stages) && int(r.Keep) == len(r.unchanged) && !slices.Contains(r.unchanged, false)
}
