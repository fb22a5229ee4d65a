package reuse

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Files counts what becomes of the input's files, and of those that the earlier run had.
type Files struct {
	Reused, New, Changed, Removed int64
	// Neighbours are as they were, but share a task with a file that has come, gone or changed. Again are as they were
	// too, and are read again for some other reason.
	Neighbours, Again int64
}

// AnyDiffer reports whether the input is not the earlier run's.
func (f Files) AnyDiffer() bool { return f.New+f.Changed+f.Removed > 0 }

// recipeOfInput returns a recipe with no stages. The plan may be nil.
func recipeOfInput(plan *model.Plan) *model.Recipe {
	recipe := &model.Recipe{}
	for _, file := range plan.GetFiles() {
		recipe.Paths = append(recipe.Paths, xxh3.HashString(file.Path))
		recipe.Versions = append(recipe.Versions, versionOf(file))
		recipe.InputBytes += file.Size
	}
	return recipe
}

func versionOf(file *model.File) uint64 {
	text := make([]byte, 0, 128)
	for _, number := range []int64{file.Size, file.ModifiedAt, file.HeaderLines} {
		text = binary.AppendVarint(text, number)
	}
	return xxh3.Hash(append(append(text, file.Etag...), file.Blob...))
}

// A fate is what the maps that read a file do. Where they differ, the greatest counts.
type fate uint8

const (
	unread fate = iota
	undecided
	reused
	otherSplit
	damagedOutput
	otherRecords
)

func (t *task) fate() fate {
	switch {
	case t.isReused():
		return reused
	case t.id == nil:
		return undecided
	case t.otherRecords:
		return otherRecords
	case t.damaged > 0:
		return damagedOutput
	}
	return otherSplit
}

func (w *walker) fates() []fate {
	plan := w.planned.Input()
	fates := make([]fate, len(plan.Files))
	for stage, tasks := range w.tasks {
		for n := range tasks {
			at := model.TaskID{Stage: int32(stage), Task: int32(n)}
			own := tasks[n].fate()
			isSample := w.spec.Stages[stage].Kind == model.Stage_KIND_SAMPLE
			if !w.spec.TaskReadsInput(at.Stage, at.Task) || isSample && own != otherRecords {
				continue
			}
			for _, piece := range w.spec.SplitOf(at, plan).GetPieces() {
				fates[piece.File] = max(fates[piece.File], own)
			}
		}
	}
	return fates
}

func (w *walker) countFiles(was *model.Recipe) (f Files) {
	versions := make(map[uint64]uint64, len(was.Paths))
	for i := range min(len(was.Paths), len(was.Versions)) {
		versions[was.Paths[i]] = was.Versions[i]
	}
	present := make(map[uint64]bool, len(was.Paths))
	for i, fate := range w.fates() {
		file := w.planned.Input().Files[i]
		path := xxh3.HashString(file.Path)
		version, had := versions[path]
		if had {
			present[path] = true
		}
		switch {
		case fate == reused:
			f.Reused++
		case !had:
			f.New++
		case version != versionOf(file) || fate == otherRecords:
			f.Changed++
		case fate == unread:
			f.Reused++
		case fate == otherSplit:
			f.Neighbours++
		default:
			f.Again++
		}
	}
	f.Removed = int64(len(versions) - len(present))
	if !f.AnyDiffer() {
		f.Again, f.Neighbours = f.Again+f.Neighbours, 0
	}
	return f
}
