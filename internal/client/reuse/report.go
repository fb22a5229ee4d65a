package reuse

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Report is what a Walk has found.
type Report struct {
	// Stages has those that run code.
	Stages []Stage
	// Revision is nil unless there was an earlier Job.
	Revision *plan.Revision
	// SameJob says that the earlier Job is the planned one, as far as that can alter a result.
	SameJob bool

	// First says that there is no earlier run. The fields below compare with the Job, or else with the Index.
	First bool
	// Changed names the flags and files that differ, and never their values.
	Changed []string
	Files   Files
	// Resized is set if the input is now so much larger or smaller that it is planned in another way.
	Resized *Threshold
	// Damaged counts the files of the output that would have been reused, had they not been changed or removed.
	Damaged int64

	walker *walker
}

// A Stage counts what becomes of one stage's tasks.
type Stage struct {
	Name          string
	Tasks, Reused int64
	// Undecided tasks read what others have yet to write. Each is reused if that turns out as it was.
	Undecided int64
}

// A Threshold is a size that the input has passed: in bytes, or else in files.
type Threshold struct {
	Bytes, Files int64
	Grown        bool
}

func (w *walker) report(revision *plan.Revision) *Report {
	r := &Report{Revision: revision, walker: w}
	for index, tasks := range w.tasks {
		stage := Stage{Name: w.spec.Stages[index].Name, Tasks: int64(len(tasks))}
		for _, t := range tasks {
			r.Damaged += int64(t.damaged)
			if t.isReused() {
				stage.Reused++
			} else if t.id == nil && !w.known.isEmpty() {
				stage.Undecided++
			}
		}
		r.Stages = append(r.Stages, stage)
	}
	if revision != nil {
		r.SameJob = revision.KeepsAll() && w.sameSplits()
	}
	r.explain()
	return r
}

// sameSplits reports whether the Job's tasks read what the planned ones do, leaving aside stamps.
func (w *walker) sameSplits() bool {
	if w.Job.Spec.Plan == w.spec.Plan || w.all(func(t *task) bool { return t.winner != nil }) {
		return true
	}
	return w.earlierPlan() != nil && w.planned.HasSplitsOf(w.earlierPlan())
}

// Known returns the results that the job may reuse, for Spec.Known. It is nil if the job needs no such blob,
// as when the Report is nil.
func (r *Report) Known() *model.Index {
	if r == nil {
		return nil
	}
	w := r.walker
	index := &model.Index{Format: model.IndexFormat, Tasks: w.known.sorted()}
	if w.spec.Incremental {
		index.Recipe = w.recipe()
		index.Recipe.Stages = recipe.WithoutSecrets(index.Recipe.Stages)
	} else if len(index.Tasks) == 0 {
		return nil
	}
	return index
}

// Kept counts, by stage, the tasks of a stopped job that need not run again. If the Report is nil, those are its winners.
func (r *Report) Kept(stopped *model.Status) (kept []int64) {
	if r == nil {
		for _, stage := range stopped.Stages {
			kept = append(kept, stage.Done)
		}
		return kept
	}
	for _, stage := range r.Stages {
		kept = append(kept, stage.Reused)
	}
	return kept
}

// ReusesAny reports whether any task is known not to run.
func (r *Report) ReusesAny() bool {
	return slices.ContainsFunc(r.Stages, func(stage Stage) bool { return stage.Reused > 0 })
}

// recipe is that of the planned job.
func (w *walker) recipe() *model.Recipe {
	now := recipeOfInput(w.planned.Input())
	now.Stages, now.SplitSize = w.stageRecipes(), w.planned.SplitSize
	return now
}

func (w *walker) stageRecipes() []*model.StageRecipe {
	var stored recipe.BlobReader
	if w.Job != nil {
		stored = w.Job.Read
	}
	return recipe.Stages(w.spec, w.planned.ReadOr(stored))
}

// earlierRecipe returns nil if there is no earlier run.
func (w *walker) earlierRecipe() *model.Recipe {
	if w.Job == nil {
		return w.Index.GetRecipe()
	}
	was := recipeOfInput(w.earlierPlan())
	was.Stages = recipe.Stages(w.Job.Spec, w.Job.Read)
	return was
}

// explain finds what has changed since the earlier run.
func (r *Report) explain() {
	w := r.walker
	was := w.earlierRecipe()
	if was == nil {
		r.First = true
		return
	}
	r.Files = w.countFiles(was)
	r.Changed = recipe.Changes(was.Stages, w.stageRecipes())
	if w.Job != nil && !w.Job.Spec.HasFingerprints() && w.spec.HasFingerprints() {
		r.Changed = []string{recipe.Version}
	}
	if r.Files.AnyDiffer() {
		r.blameSize(was)
	}
	switch {
	case w.Job != nil && r.Files.AnyDiffer():
		r.Changed = append(r.Changed, "the input")
	case w.Job != nil && len(r.Changed) == 0 && !w.sameSplits():
		r.Changed = []string{"the splits"}
	case w.Job == nil && r.Resized == nil && w.hasOtherSplitSize(was) && r.Files.Neighbours+r.Files.Again > 0:
		r.Changed = append(r.Changed, "--split-size")
	}
	if r.Revision != nil && r.Revision.NotKept != "" && len(r.Revision.Incompatible) == 0 {
		r.Revision.Incompatible = r.Changed
	}
}

func (w *walker) hasOtherSplitSize(was *model.Recipe) bool {
	return was.SplitSize != 0 && was.SplitSize != w.planned.SplitSize
}

// blameSize takes out of Changed what follows from the size of the input, and says if that has passed a threshold.
func (r *Report) blameSize(was *model.Recipe) {
	spec := r.walker.spec
	bytes := passed(was.InputBytes, spec.InputBytes)
	if spec.Incremental && bytes == 0 {
		files := passed(int64(len(was.Paths)), int64(len(r.walker.planned.Input().Files)))
		if files > split.MostWithOwnTasks && r.Files.Neighbours > r.Files.New+r.Files.Changed+r.Files.Removed {
			r.Resized = &Threshold{Files: files, Grown: int64(len(was.Paths)) < files}
		}
		return
	}
	named := len(r.Changed)
	r.Changed = slices.DeleteFunc(r.Changed, func(name string) bool {
		return name == recipe.Steps || r.walker.planned.ChoosesReducers && strings.HasPrefix(name, "--reducers")
	})
	if spec.Incremental && (len(r.Changed) < named || r.Files.Neighbours > 0 && r.walker.hasOtherSplitSize(was)) {
		r.Resized = &Threshold{Bytes: bytes, Grown: was.InputBytes < bytes}
	}
}

// passed returns the last size between two at which split.Round changes, or 0 if there is none.
func passed(was, now int64) int64 {
	switch power := split.Round(now); {
	case power == split.Round(was):
		return 0
	case now > was:
		return power - power/4
	default:
		return power + power/2
	}
}
